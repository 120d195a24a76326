import functools

import pytest

from exdet_export.bundle import export_bundle
from runtime.photographs import lenient_pedestrian


@pytest.fixture(scope="session")
def person():
    return lenient_pedestrian()


@pytest.fixture(scope="session")
def bundle(tmp_path_factory, person):
    """The files of a target's bundle of the model "walkers", each made once."""
    folder = tmp_path_factory.mktemp("bundles") / "a folder é"
    person.save(folder / "walkers.exd")
    return functools.cache(lambda target: export_bundle(folder / "walkers.exd", target, str(folder / target)))
