import subprocess

import pytest

from service.rig import SYSTEM_PYTHON, Broker, RtspCamera, write_clip
from service.stand_in import walk


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clip") / "walk.mkv", walk())


@pytest.fixture
def broker(tmp_path, program):
    with Broker(tmp_path, program("mosquitto")) as broker:
        yield broker


@pytest.fixture(scope="session")
def system_python(program):
    """Debian's Python, with the numpy, OpenCV, PyAV and paho that a Raspberry Pi has, and GStreamer's RTSP server."""
    needs = "import av, cv2, paho.mqtt, gi; gi.require_version('GstRtspServer', '1.0')"
    if subprocess.run([program(SYSTEM_PYTHON), "-c", needs], capture_output=True).returncode:
        program("python3-av, python3-opencv, python3-paho-mqtt, python3-gi or gir1.2-gst-rtsp-server-1.0")
    return SYSTEM_PYTHON


@pytest.fixture
def rtsp_camera(tmp_path, system_python):
    with RtspCamera(tmp_path, walk(), fps=40) as camera:
        yield camera
