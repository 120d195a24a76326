import pytest

from runtime.photographs import lenient_pedestrian, photograph


@pytest.fixture(scope="session")
def person():
    return lenient_pedestrian()


@pytest.fixture(scope="session")
def photo():
    return photograph("astronaut")
