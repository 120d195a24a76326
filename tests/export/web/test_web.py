"""The exported site, in Chromium."""

import base64
import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import Error, expect, sync_playwright

from exdet.cli import main
from exdet.clutter import clutter
from exdet_export.editing import edited
from exdet_export.web import MODULES, export_web
from export.graph.random_models import KINDS, random_detector
from runtime.photographs import lenient_pedestrian, photograph
from scenes import scene

MANUAL = (Path(__file__).resolve().parents[3] / "docs" / "web.md").read_text()
NAME, CLASS_NAMES = "a #1 <b> é", ["<i>ring</i>", "塔"]
DETECT = """async ([model, picture, options]) => {
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const detector = await (await import("./exdet.js")).load(bytes(model));
  return detector.detect(await createImageBitmap(new Blob([bytes(picture)])), options);
}"""


@pytest.fixture(scope="module")
def site(trained_channels, tmp_path_factory):
    model = tmp_path_factory.mktemp("model") / f"{NAME}.exd"
    edited(trained_channels.model, about={"class_names": CLASS_NAMES}).save(model)
    return export_web(model, tmp_path_factory.mktemp("site"))[0].parent


@pytest.fixture(scope="module")
def open_page(site, program, tmp_path_factory):
    """Its camera shows a scene. Without relaxed SIMD, the browser is as Safari."""
    clip = tmp_path_factory.mktemp("camera") / "scene.mjpeg"
    clip.write_bytes(cv2.imencode(".jpg", scene(100, 2)[0])[1].tobytes())
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program("chromium"), args=[*flags, f"--use-file-for-fake-video-capture={clip}"]
        )

        def open_page(module="exdet-relaxed.wasm"):
            page = browser.new_page(viewport={"width": 360, "height": 640})
            if "relaxed" not in module:
                page.add_init_script("WebAssembly.validate = () => false")
            with page.expect_response(f"**/{module}"):
                page.goto(f"http://127.0.0.1:{server.server_port}/")
            expect(page.locator("#status")).to_contain_text("Finds")
            return page

        yield open_page
        server.shutdown()


def in_browser(page, content, frame, **options):
    encoded = (base64.b64encode(each).decode() for each in (content, cv2.imencode(".png", frame)[1]))
    return page.evaluate(DETECT, [*encoded, options])


def agreed(page, detector, frame, min_size=None, max_size=None, threshold=0):
    found = detector(frame, min_size, max_size, threshold)
    rows = zip(found.xyxy.tolist(), found.confidence.tolist(), found.class_id.tolist(), strict=True)
    expected = [{"box": box, "score": score, "classId": at, "label": found.class_names[at]} for box, score, at in rows]
    options = {"minSize": min_size, "maxSize": max_size, "threshold": threshold}
    assert in_browser(page, detector.model.content, frame, **options) == expected
    return len(found)


@pytest.mark.parametrize("module", MODULES)
def test_the_boxes_are_the_runtimes(open_page, module, trained_channels):
    page = open_page(module)
    assert agreed(page, lenient_pedestrian(), photograph("astronaut")[:501, :403], 40) > 3
    assert agreed(page, trained_channels, scene(100, 2, 333, 241)[0], threshold=None) >= 2
    assert agreed(page, trained_channels, scene(101, 2, 640, 480)[0], 40, 100)
    for kind in KINDS.values():
        assert sum(agreed(page, random_detector(seed, *kind), clutter(seed, 103, 71)) for seed in range(4)) > 10


def test_mistakes_are_named(open_page, trained_channels):
    page, content, frame = open_page(), trained_channels.model.content.tobytes(), clutter(0, 64, 48)
    for model, options, message in [
        (b"<html>", {}, "not an exdet model"),
        (content[:-1] + b"\1", {}, "wrong checksum"),
        (content, {"threshold": 50}, "threshold is 50"),
        (content, {"minSize": 50, "maxSize": 40}, "maxSize is 40"),
    ]:
        with pytest.raises(Error, match=message):
            in_browser(page, model, frame, **options)


def test_the_page_takes_a_photo_and_a_camera(open_page, tmp_path):
    page, (frame, _, class_ids) = open_page(), scene(100, 2)
    status = page.locator("#status")
    summary = ", ".join(f"{CLASS_NAMES[at]}: {count}" for at, count in enumerate(np.bincount(class_ids)) if count)
    expect(page.locator("h1")).to_have_text(NAME)
    cv2.imwrite(str(tmp_path / "large.png"), cv2.resize(frame, None, fx=8, fy=8))
    page.set_input_files("#photo", tmp_path / "large.png")
    expect(status).to_contain_text(summary)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_input_files("#photo", __file__)
    expect(status).to_contain_text("cannot read test_web.py")
    page.click("#camera")
    expect(status).to_contain_text(summary)
    page.evaluate("document.querySelector('#status').textContent = ''")  # the next frame fills it again
    expect(status).to_contain_text(summary)
    page.click("#camera")
    expect(page.locator("#camera")).to_have_text("Start the camera")


def test_the_manuals_example(open_page, site, trained_channels):
    trained_channels.save(site / "person.exd")
    cv2.imwrite(str(site / "street.png"), scene(100, 2)[0])
    (site / "example.html").write_text(re.search(r"```html\n(.*?)```", MANUAL, re.DOTALL)[1])
    page = open_page()
    with page.expect_console_message(lambda message: message.text.startswith(tuple(trained_channels.class_names))):
        page.goto(f"{page.url}example.html")


def test_a_browser_fetches_little_beside_the_model(site):
    sizes = {name: (site / name).stat().st_size for name in ("index.html", "exdet.js", *MODULES)}
    assert sum(sizes.values()) - min(sizes[name] for name in MODULES) <= 150_000


def test_the_command_replaces_only_its_own_files(tmp_path, capsys):
    command = ["export", "pedestrian", "--to", "web", "-o", str(tmp_path)]
    assert main(command) == main(command) == 0
    page = tmp_path / "index.html"
    page.write_bytes(changed := page.read_bytes().replace(b"Least score", b"Mindestwert"))
    assert main(command) == 1
    assert (page.read_bytes(), "--force" in capsys.readouterr().err) == (changed, True)
    assert main([*command, "--force"]) == 0
    assert main([*command, "--min-size", "9"]) == 1
