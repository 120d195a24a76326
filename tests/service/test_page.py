import base64
import json
import socket
from contextlib import ExitStack, closing

import pytest

from exdet.service.page import Page
from exdet.service.report import Report
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from service.rig import Service, free_port, get, wait_for
from service.stand_in import scene

TOKEN = "correct-horse-battery"
SEEING = Report(frame=Frame((scene(),), 0.0, 0))


@pytest.fixture
def port():
    return free_port()


def page_on(address, **settings):
    return closing(Page(str(address), Settings(**settings)))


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
        for path in ("/", "/page.js", "/status", "/frame.jpg", "/health"):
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


def test_a_browser_shows_picture_rate_and_events_with_names_as_text(port, clip, tmp_path, program):
    playwright = pytest.importorskip("playwright.sync_api")
    markup = "<img src=x onerror=alert(1)>"
    config = tmp_path / "exdet.toml"
    config.write_text(f'name = "{markup}"\ntoken = "{TOKEN}"\nzones."{markup}" = [[0, 0], [1, 0], [1, 1], [0, 1]]')
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        tab = browser.new_page(http_credentials={"username": "me", "password": TOKEN})
        errors = []
        tab.on("pageerror", lambda error: errors.append(error))
        with Service(markup, "--config", config, "--source", clip, "--fps", 3, "--page", port) as service:
            wait_for(lambda: get(port, "/")[0])
            tab.goto(f"http://127.0.0.1:{port}/")
            playwright.expect(tab.locator("#state")).to_contain_text("frames a second, 1 in view", timeout=20_000)
            playwright.expect(tab.locator("#events tr").first).to_contain_text(f"enter{markup} 1{markup}")
            playwright.expect(tab.locator("img")).to_have_js_property("naturalWidth", 320)
            assert tab.locator("h1").text_content() == markup
            tab.locator("img").click()
            assert tab.locator("#corners").text_content() == "[[0.5, 0.5]]"
            assert service.stop() == 0
        playwright.expect(tab.locator("#state")).to_have_text("The service does not answer")
        assert errors == []
