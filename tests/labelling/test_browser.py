"""The labelling page in Chromium, against the command itself."""

from contextlib import contextmanager

import pytest

import exdet
import scenes
from labelling.rig import Command, saved, wait_for, write_photos, write_video

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=alert(1)>"
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
DRAFT, CONFIRMED = {"skipped": True, "draft": True}, {"confirmed": True}


@pytest.fixture(scope="module")
def browser(program):
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"))


class Tab:
    """Places are in the picture's pixels."""

    def __init__(self, page, folder):
        self.page, self.folder, self.press = page, folder, page.keyboard.press
        expect(page.locator("#picture")).to_be_visible()

    @property
    def name(self):
        return self.page.text_content("#name")

    def at(self, x, y):
        sheet = self.page.locator("#sheet").bounding_box()
        return sheet["x"] + x * sheet["width"] / 320, sheet["y"] + y * sheet["height"] / 240

    def drag(self, left, top, right, bottom):
        self.page.mouse.move(*self.at(left, top))
        self.page.mouse.down()
        self.page.mouse.move(*self.at(right, bottom), steps=2)
        self.page.mouse.up()

    def touch(self, *fingers):
        """Each goes from one place to another."""
        device = self.page.context.new_cdp_session(self.page)
        starts, ends = ([self.at(*finger[at : at + 2]) for finger in fingers] for at in (0, 2))
        for kind, points in (("touchStart", starts), ("touchMove", ends), ("touchEnd", [])):
            points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def leave_by(self, act):
        name = self.name
        act()
        expect(self.page.locator("#name")).not_to_have_text(name)
        return name

    def name_class(self, name):
        self.page.fill("#class-name", name)
        self.press("Enter")
        expect(self.page.locator("#naming")).to_be_hidden()

    def has_saved(self, flags, *boxes, name=None):
        expect(self.page.locator("#saving")).to_have_text("Saved")
        wanted = [(label, pytest.approx(edges, abs=2)) for label, *edges in boxes]
        assert saved(self.folder, name or self.name) == (flags, wanted)


@contextmanager
def visit(browser, command, folder, device=LAPTOP):
    with browser.new_context(**device) as context:
        page, errors, asked = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(command.url)
        yield Tab(page, folder)
        assert errors == [] and all(url.startswith((command.url, "data:")) for url in asked)


def test_mouse_and_keys(browser, tmp_path):
    out = tmp_path / "cat"
    with Command(write_photos(tmp_path / "in", range(4)), "-o", out) as command, visit(browser, command, out) as tab:
        tab.drag(120, 110, 40, 30)
        expect(tab.page.locator("#class-name")).to_have_value("cat")
        tab.name_class(MARKUP)
        tab.has_saved(DRAFT, (MARKUP, 40, 30, 120, 110))
        assert tab.page.inner_text(".tag span") == tab.page.inner_text(".class span") == MARKUP
        tab.drag(80, 70, 90, 90)
        tab.drag(130, 130, 150, 160)
        first = (MARKUP, 50, 50, 150, 160)
        tab.has_saved(DRAFT, first)

        tab.page.mouse.move(*tab.at(220, 120))
        tab.page.mouse.wheel(0, -200)
        wait_for(lambda: tab.at(320, 0)[0] - tab.at(0, 0)[0] > 1000)
        tab.drag(200, 100, 240, 150)
        tab.press("c")
        tab.name_class("dog")
        tab.has_saved(DRAFT, first, ("dog", 200, 100, 240, 150))
        tab.page.click(".chosen .tag b")
        tab.has_saved(DRAFT, first)
        tab.press("Control+z")
        tab.press("0")
        tab.page.mouse.click(*tab.at(100, 100))
        tab.press("Delete")
        tab.has_saved(DRAFT, ("dog", 200, 100, 240, 150))

        for key in ("b", "1", *["ArrowRight"] * 5, *["Shift+ArrowDown"] * 5):
            tab.press(key)
        boxes = ("dog", 200, 100, 240, 150), (MARKUP, 137, 90, 197, 157)
        confirmed = tab.leave_by(lambda: tab.press("Enter"))
        tab.has_saved(CONFIRMED, *boxes, name=confirmed)
        tab.leave_by(lambda: tab.press("Control+z"))
        tab.has_saved(DRAFT, *boxes)
        tab.press("Control+Shift+z")
        tab.has_saved(CONFIRMED, *boxes)

        tab.leave_by(lambda: tab.press("ArrowRight"))
        tab.has_saved(CONFIRMED, name=tab.leave_by(lambda: tab.press("e")))
        tab.has_saved({"skipped": True}, name=tab.leave_by(lambda: tab.page.click("#skip")))
        tab.leave_by(lambda: tab.press("Enter"))
        expect(tab.page.locator("#notice")).to_contain_text("That was the last picture")
        tab.page.click("#show-all")
        tab.page.locator("#grid").get_by_label(confirmed).click()
        expect(tab.page.locator(".box")).to_have_count(2)
    assert "3 confirmed" in command.said and "exdet train" in command.said


def test_touch_on_a_phone(browser, tmp_path):
    out, source = tmp_path / "out", write_photos(tmp_path / "in", range(2))
    with Command(source, "-o", out, "--classes", "cat,dog") as command, visit(browser, command, out, PHONE) as tab:
        tab.touch((60, 80, 160, 180))
        tab.touch((110, 130, 130, 140))
        tab.touch((185, 195, 215, 215))
        tab.page.locator(".class").last.tap()
        box = ("dog", 80, 90, 210, 210)
        tab.has_saved(DRAFT, box)
        width = tab.page.locator("#sheet").bounding_box()["width"]
        tab.touch((130, 40, 100, 40), (190, 40, 220, 40))
        assert tab.page.locator("#sheet").bounding_box()["width"] == pytest.approx(2 * width, rel=0.02)
        tab.page.tap("#remove")
        tab.has_saved(DRAFT)
        tab.page.tap("#undo")
        expect(tab.page.locator("#confirm")).to_be_in_viewport(ratio=1)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
        tab.has_saved(CONFIRMED, box, name=tab.leave_by(lambda: tab.page.tap("#confirm")))


def test_a_second_tab_a_kill_and_a_closed_tab_lose_nothing(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # a kill leaves the waiting frames
    out, clip = tmp_path / "out", write_video(tmp_path / "clip.avi", [scenes.scene(0)[0]] * 3)
    boxes = [("cat", left, 30, left + 40, 90) for left in (10, 90, 170, 250)]
    arguments = clip, "-o", out, "--classes", "cat"
    with Command(*arguments) as command, visit(browser, command, out) as one, visit(browser, command, out) as other:
        one.drag(*boxes[0][1:])
        one.has_saved(DRAFT, boxes[0])
        other.drag(*boxes[1][1:])
        expect(other.page.locator(".box")).to_have_count(2)
        command.process.kill()
        command.process.wait()
        one.drag(*boxes[2][1:])
        expect(one.page.locator("#saving")).to_have_text("Not saved yet")
        with Command(*arguments, page=command.port):
            one.has_saved(DRAFT, boxes[0], boxes[2], boxes[1])
            name = other.name
            other.drag(*boxes[3][1:])
            other.page.close()
            wait_for(lambda: len(saved(out, name)[1]) == 4, 20)


def test_from_three_photos_to_a_saved_model(browser, tmp_path):
    out, source = tmp_path / "rings", write_photos(tmp_path / "in", range(12))
    with Command(source, "-o", out, "--effort", 0.01) as command:
        for _ in range(3):
            command.confirm_next()
        with visit(browser, command, out) as tab:
            expect(tab.page.locator("#train")).to_be_disabled()
            expect(tab.page.locator(".box.proposed").first).to_be_visible(timeout=180_000)
            count = tab.page.locator(".box.proposed").count()
            assert saved(out, tab.name) == (None, [])
            name = tab.leave_by(lambda: tab.press("Enter"))
            expect(tab.page.locator("#saving")).to_have_text("Saved")
            flags, boxes = saved(out, name)
            assert (flags, len(boxes)) == (CONFIRMED, count)
            expect(tab.page.locator("#measure")).to_contain_text("On 1 picture that it had not", timeout=180_000)
            for _ in range(3):
                command.confirm_next()
            tab.page.click("#train")
            expect(tab.page.locator("#outcome")).to_contain_text("Saved rings.exd", timeout=300_000)
            tab.page.click("#watch")
            expect(tab.page.locator("#cinema canvas")).to_have_attribute("width", "320")
    assert exdet.load(tmp_path / "rings.exd").class_names == ["ring"]
