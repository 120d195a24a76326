import base64
import json
import socket
from contextlib import ExitStack, closing, contextmanager

import pytest

from exdet.service.page import Page
from exdet.service.report import Report
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from service.rig import free_port, get, wait_for
from service.stand_in import scene

TOKEN = "correct-horse-battery"
SEEING = Report(frame=Frame((scene(),), 0.0, 0))


@pytest.fixture
def port():
    return free_port()


@contextmanager
def page_on(address, **settings):
    with closing(Page(str(address), [Settings(name="door", **settings)])) as page:
        yield page.views["door"]


def test_health_follows_the_camera(port):
    with page_on(port) as page:
        assert get(port, "/health")[0] == get(port, "/frame.jpg")[0] == 503
        page.send(SEEING)
        assert get(port, "/health")[0] == get(port, "/frame.jpg")[0] == 200
        page.send(Report("it is unplugged"))
        status, body = get(port, "/health")
        assert (status, json.loads(body)["problem"]) == (503, "it is unplugged")
        assert get(port, "/page.py")[0] == 404


def test_health_fails_when_the_frame_loop_stops(port):
    with page_on(port, timeout=0.1, fps=100) as page:
        page.send(SEEING)
        wait_for(lambda: b"overdue" in get(port, "/health")[1])


def test_a_token_guards_every_path(port):
    basic = "Basic " + base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with page_on(port, token=TOKEN) as page:
        page.send(SEEING)
        for path in ("/", "/page.js", "/status", "/frame.jpg", "/health", "/cameras", "/picture"):
            assert get(port, path)[0] == 401
            assert {get(port, path, Authorization=wrong)[0] for wrong in ("Bearer é", "Basic é", basic[:-4])} == {401}
            for right in (basic, f"Bearer {TOKEN}"):
                status, body = get(port, path, Authorization=right)
                assert status == 200 and TOKEN.encode() not in body


def test_viewers_who_never_read_hold_nothing_up(port):
    with page_on(port) as page, ExitStack() as viewers:
        for request in [b"GET /frame.jpg HTTP/1.0\r\n\r\n", b"GET /fra"] * 4:
            viewers.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(request)
            page.send(SEEING)
        assert get(port, "/health")[0] == 200


def test_paths_take_a_camera_and_health_covers_all(port):
    with closing(Page(str(port), [Settings(name="door"), Settings(name="back yard")])) as page:
        page.views["door"].send(SEEING)
        assert [get(port, f"/health{query}")[0] for query in ("", "?camera=door", "?camera=shed")] == [503, 200, 404]
        assert [get(port, f"/frame.jpg{query}")[0] for query in ("", "?camera=back+yard")] == [200, 503]
        assert json.loads(get(port, "/status?camera=back%20yard")[1])["camera"] == "back yard"
