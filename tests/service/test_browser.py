"""The live page in Chromium."""

import json
import socket
import threading
from contextlib import closing, contextmanager, suppress
from datetime import datetime

import pytest

from exdet.service.config import load_settings
from exdet.service.page import Page
from exdet.service.report import Report
from exdet.service.settings import Settings
from exdet.sources.frame import Frame
from service.rig import Service, free_port, get, wait_for
from service.stand_in import scene

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=20_000)

TOKEN = "correct-horse-battery"
MARKUP = "<img src=x onerror=alert(1)>"
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser(program):
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"))


@contextmanager
def visit(browser, port, **options):
    with browser.new_context(locale="en-US", **options) as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(f"http://127.0.0.1:{port}/")
        yield tab
        assert errors == []


@contextmanager
def live_page(*cameras):
    """Its port, and an event that holds the cameras' frames back while it is set."""
    port, done, held = free_port(), threading.Event(), threading.Event()

    def play():
        number = 0
        while not done.wait(0.1):
            number += 1
            for view in [] if held.is_set() else page.views.values():
                view.send(Report(frame=Frame((scene(),), number / 10, number)))

    with closing(Page(str(port), cameras)) as page:
        threading.Thread(target=play, daemon=True).start()
        try:
            yield port, held
        finally:
            done.set()


def test_a_clip_shows_boxes_events_and_its_end_with_names_as_text(browser, clip, tmp_path):
    port, config = free_port(), tmp_path / "exdet.toml"
    config.write_text(f'name = "{MARKUP}"\ntoken = "{TOKEN}"\nlines."{MARKUP}" = [[0.5, 0], [0.5, 1]]')
    with Service(MARKUP, "--config", config, "--source", clip, "--fps", 6, "--page", port) as service:
        wait_for(lambda: get(port, "/")[0])
        with visit(browser, port, http_credentials={"username": "me", "password": TOKEN}, **PHONE) as tab:
            expect(tab.locator("#state")).to_contain_text("frames a second, 1 in view")
            expect(tab.locator(".object")).to_have_text(f"{MARKUP} 1")
            expect(tab.locator("#picture")).to_have_js_property("width", 320)
            expect(tab.locator("#counts")).to_contain_text(f"{MARKUP} across {MARKUP}, going right1")
            assert service.finish() == 0
            tab.wait_for_timeout(3500)  # long enough for a silence to count as trouble
            assert tab.locator("#state").text_content() == "The clip has ended"
            day = datetime.fromisoformat(service.events[1]["time"]).astimezone()
            expect(tab.locator("#events")).to_contain_text(f"crossed {MARKUP}, going right{day:%b} {day.day}, {day:%Y}")
            assert tab.locator("h1").text_content() == MARKUP
            assert tab.locator("img").count() == 0
            assert tab.evaluate("document.documentElement.scrollWidth") == 360


@contextmanager
def unreliable_link(port):
    """A relay's port, and an event. Once that is set, the next picture stops half-way, and so does all that follows."""
    cut, links = threading.Event(), []

    def relay(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if cut.is_set() and b"octet-stream" in data and len(data) > 1000:
                    target.sendall(data[: len(data) // 2])
                    return
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                links.extend(ends)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=relay, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1], cut
    for link in links:
        link.close()


def test_a_frozen_picture_is_called_so_and_recovers(browser):
    with (
        live_page(Settings(timeout=600)) as (port, held),
        unreliable_link(port) as (relay_port, cut),
        visit(browser, relay_port) as tab,
    ):
        state = tab.locator("#state")
        for fault, reason in ((cut, "the connection"), (held, "the camera sends no frames")):
            expect(state).to_contain_text("frames a second")
            fault.set()
            expect(tab.locator("#notice")).to_contain_text(f"The picture is frozen: {reason}")
            assert "frames a second" not in state.text_content()
            fault.clear()
        expect(state).to_contain_text("frames a second")
        tab.context.set_offline(True)
        expect(state).to_have_text("The service does not answer")
        tab.context.set_offline(False)
        expect(state).to_contain_text("frames a second")


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_what_is_drawn_can_be_pasted_as_it_is(browser, device, tmp_path):
    step, name = [[0.1, 0.1], [0.3, 0.1], [0.3, 0.3125]], 'a "b".c\\ 門'
    cameras = Settings(name="door"), Settings(name="back yard", zones={"step": step})
    with live_page(*cameras) as (port, _), visit(browser, port, **device) as tab:
        press = playwright.Locator.tap if device is PHONE else playwright.Locator.click

        def button(name):
            press(tab.get_by_role("button", name=name, exact=True).last)

        def mark(*corners):
            box = tab.locator("#stage").bounding_box()
            for x, y in corners:
                press(tab.locator("#stage"), position={"x": x * box["width"], "y": y * box["height"]})

        button("back yard")
        expect(tab.locator("#where")).to_have_text("The service is running with these.")
        button("Zone")
        mark((0.5, 0.5), (0.99, 0.5), (0.2, 0.8))
        expect(tab.locator(".corner")).to_have_count(6)
        button("Undo")
        mark((0.99, 0.99), (0.5, 0.5))
        tab.locator("#shapes input").last.fill(name)
        button("Mask")
        mark((0.6, 0.1), (0.9, 0.1), (0.9, 0.3))
        button("Finish")
        button("Line")
        mark((0.2, 0.6), (0.2, 0.9))
        button("Delete")
        button("Undo")
        tab.locator(".corner.line").last.drag_to(tab.locator("#stage"))
        button("door")
        expect(tab.locator(".corner")).to_have_count(0)
        button("back yard")
        button("Copy")
        expect(tab.locator("#copy")).to_have_text("Copied")
        assert 'under [cameras."back yard"]' in tab.locator("#where").text_content()
        pasted = tab.locator("#settings").text_content()
    (tmp_path / "exdet.toml").write_text(f'model = "a"\n[cameras."back yard"]\nsource = 0\n{pasted}', "utf-8")
    (yard,) = load_settings(tmp_path / "exdet.toml", {})
    assert yard.zones["step"] == step
    rounded = json.loads(
        json.dumps([yard.zones[name], yard.masks, yard.lines]), parse_float=lambda x: round(float(x), 1)
    )
    assert rounded == [
        [[0.5, 0.5], [1, 0.5], [1, 1]],
        {"mask 1": [[0.6, 0.1], [0.9, 0.1], [0.9, 0.3]]},
        {"line 1": [[0.2, 0.6], [0.5, 0.5]]},
    ]
    assert yard.zones[name][2] == [1, 1]
