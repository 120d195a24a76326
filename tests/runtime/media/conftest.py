import cv2
import numpy as np
import pytest

from exdet.cli import main
from scenes import draw_object, scene


@pytest.fixture(scope="session")
def model(trained, tmp_path_factory):
    trained.save(path := tmp_path_factory.mktemp("model") / "shapes.exd")
    return path


@pytest.fixture(scope="session")
def parade(tmp_path_factory):
    """30 frames at 10 a second: a ring crosses the middle to the right, and a tower to the left."""
    path = tmp_path_factory.mktemp("parade") / "parade.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for step in range(0, 210, 7):
        image, rng = np.full((240, 320, 3), 120, np.uint8), np.random.default_rng(0)
        draw_object(image, 0, (20 + step, 30, 84 + step, 94), rng)
        draw_object(image, 1, (250 - step, 130, 286 - step, 202), rng)
        video.write(image)
    video.release()
    return path


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    for seed, name in enumerate(("a.jpg", "a.png", "día/b.jpg"), 100):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(cv2.imencode(name[-4:], scene(seed, 2)[0])[1])
    return folder


@pytest.fixture
def detect(model, capsys):
    def run(*words, status=0, model=model):
        assert main(["detect", str(model), *map(str, words)]) == status
        return capsys.readouterr()

    return run
