import pytest

from exdet_trainer.data import load_dataset
from trainer.data.label_writers import write, write_picture


@pytest.fixture
def load_one(tmp_path):
    """Load a folder with these files and pictures, each of 200x100; by default there is one, a.jpg."""

    def load(files, pictures=("a.jpg",), **options):
        for name in pictures:
            write_picture(tmp_path / name)
        for name, content in files.items():
            write(tmp_path / name, content)
        return load_dataset(tmp_path, **options)

    return load
