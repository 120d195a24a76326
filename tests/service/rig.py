"""Real servers on loopback, and the service as a process. The benchmarks use these too."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import AbstractContextManager, contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest
from paho.mqtt import client as paho

HERE = Path(__file__).parent
SYSTEM_PYTHON = "/usr/bin/python3"
STAND_IN = (sys.executable, HERE / "stand_in.py")
USER, PASSWORD = "admin", "s3cret-Pa55"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def cpu_seconds(pid):
    """Of all of a process's threads, those that have ended too. Linux only."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def get(port, path, **headers):
    """The status and body of a page; the status is 0 if nothing listens."""
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()
    except OSError:
        return 0, b""


@contextmanager
def http_server(handler):
    """The address of a server that answers with a `BaseHTTPRequestHandler`."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def write_clip(path, frames, fps=10):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"FFV1"), fps, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


class Server(AbstractContextManager):
    """A program that listens on a port, and can be killed and started again."""

    def __init__(self, command, port):
        self.command, self.port = list(map(str, command)), port
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(self._listens)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_):
        self.kill()

    def _listens(self):
        assert self.process.poll() is None, f"{self.command[:2]} failed"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RtspCamera(Server):
    def __init__(self, folder, frames, fps):
        port, raw = free_port(), folder / "camera.yuv"
        raw.write_bytes(b"".join(cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420).tobytes() for frame in frames))
        self.url = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{port}/live"
        height, width = frames[0].shape[:2]
        super().__init__([SYSTEM_PYTHON, HERE / "rtsp_server.py", port, USER, PASSWORD, raw, width, height, fps], port)


class Broker(Server):
    def __init__(self, folder, mosquitto="mosquitto", extra=""):
        port, passwords = free_port(), folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, USER, PASSWORD], check=True)
        # Started by root, mosquitto would become a user that cannot read this folder.
        stay_root = "user root\n" if os.geteuid() == 0 else ""
        config = folder / "mosquitto.conf"
        config.write_text(f"{stay_root}password_file {passwords}\nlistener {port} 127.0.0.1\n{extra}")
        self.url = f"mqtt://{USER}:{PASSWORD}@127.0.0.1:{port}"
        super().__init__([mosquitto, "-c", config], port)


class Subscriber(AbstractContextManager):
    """Everything that a broker publishes, as (topic, payload) in `messages`."""

    def __init__(self, broker):
        self.messages = []
        subscribed = threading.Event()
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, PASSWORD)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload))
        client.connect("127.0.0.1", broker.port)
        client.subscribe("#")
        client.loop_start()
        assert subscribed.wait(10)

    def payloads(self, topic):
        return [payload for seen, payload in self.messages if seen == topic]

    def latest(self, topic):
        return dict(self.messages).get(topic)

    def __exit__(self, *_):
        self._client.disconnect()


def send_signal(process, name):
    if sys.platform == "win32":
        pytest.skip("Windows can kill a process, but not ask it to stop or pause")
    process.send_signal(getattr(signal, name))


class Service(AbstractContextManager):
    """`exdet run` or `serve`, with its events and its log gathered as they come."""

    def __init__(self, *arguments, command=STAND_IN, verb="run", **environment):
        self.events, self.arrivals, self.log = [], [], ""
        self.process = subprocess.Popen(
            [*command, verb, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        self._readers = [threading.Thread(target=read) for read in (self._read_events, self._read_log)]
        for reader in self._readers:
            reader.start()

    def finish(self, seconds=30):
        """Wait for the end, check what must always hold, and return the exit status."""
        status = self.process.wait(seconds)
        for reader in self._readers:
            reader.join()
        assert PASSWORD not in self.log + json.dumps(self.events)
        assert "Traceback" not in self.log, self.log
        return status

    def stop(self):
        send_signal(self.process, "SIGTERM")
        return self.finish()

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log, file=sys.stderr)

    def _read_events(self):
        with self.process.stdout as lines:
            for line in lines:
                self.arrivals.append(time.time())
                self.events.append(json.loads(line))

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log += line
