import pytest

from runtime.photographs import lenient_person, photograph


@pytest.fixture(scope="session")
def person():
    return lenient_person()


@pytest.fixture(scope="session")
def photo():
    return photograph("astronaut")
