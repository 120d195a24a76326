import os
import shutil
from pathlib import Path

import pytest

import scenes
from exdet.sources.video import quiet_opencv

quiet_opencv()  # FFmpeg reads its log level once, and a test that writes a video may be the first to use it

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real labelled sets, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def program():
    """Find an outside program. A missing one skips the test, except under .ci/run, which installs them all."""

    def find(name):
        path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if path is None:
            (pytest.fail if os.environ.get("EXDET_CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def synthetic_set(tmp_path_factory):
    """The COCO file of 40 pictures of rings and towers."""
    return scenes.write_coco(tmp_path_factory.mktemp("synthetic"), range(40), classes=2)


@pytest.fixture(scope="session")
def trained(synthetic_set):
    """A quick two-class model of them, on the stump cascade."""
    import exdet_trainer

    return exdet_trainer.train(synthetic_set, proposer="cascade", effort=0.1, progress=False)


@pytest.fixture(scope="session")
def trained_channels(synthetic_set):
    """The same on learned channels."""
    import exdet_trainer

    return exdet_trainer.train(synthetic_set, proposer="channels", effort=0.1, progress=False)
