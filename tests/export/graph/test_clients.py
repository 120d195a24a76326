"""The examples in docs/onnx.md, each on its real client."""

import base64
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlparse

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from exdet_export.graph.check import clutter
from export.graph.random_models import KINDS, random_detector
from scenes import scene

MANUAL = (Path(__file__).resolve().parents[3] / "docs" / "onnx.md").read_text()
PAGE = """<script type="importmap">
{"imports": {"onnxruntime-web/wasm": "/node_modules/onnxruntime-web/dist/ort.wasm.bundle.min.mjs"}}
</script>"""
DETECT = """async pictures => {
  const { detect } = await import(`/example.js?${performance.now()}`);  // afresh, for the new graph
  const results = [];
  for (const picture of pictures) {
    const bitmap = await createImageBitmap(await (await fetch(`data:image/png;base64,${picture}`)).blob());
    const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    results.push(await detect(canvas));
  }
  return results;
}"""


def example(client):
    return re.search(rf"^{client} \(.*?```\w+\n(.*?)```", MANUAL, re.DOTALL | re.MULTILINE)[1]


def test_onnxruntime(client, trained, tmp_path):
    frame, _, class_ids = scene(101, 2)
    (tmp_path / "person.onnx").write_bytes(client(trained, threshold=trained.threshold).graph)
    cv2.imwrite(str(tmp_path / "street.jpg"), frame)
    printed = subprocess.check_output([sys.executable, "-c", example("onnxruntime")], cwd=tmp_path, text=True)
    assert {line.split()[0] for line in printed.splitlines()} == {trained.class_names[each] for each in class_ids}


@pytest.fixture(scope="module")
def in_browser(program, tmp_path_factory):
    """Run the web example in Chromium, with a graph and some frames."""
    site = tmp_path_factory.mktemp("site")
    install = [program("npm"), "install", "--prefix", site, "--ignore-scripts", "--no-audit", "onnxruntime-web"]
    subprocess.run(install, check=True)
    (site / "index.html").write_text(PAGE)
    (site / "example.js").write_text(example("onnxruntime-web"))
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=program("chromium")).new_page()
        tab.route("**/*", lambda route: route.fulfill(path=site / urlparse(route.request.url).path[1:]))
        tab.goto("http://localhost/index.html")  # the route answers, so no request leaves the browser

        def run(graph, frames):
            (site / "person.onnx").write_bytes(graph)
            return tab.evaluate(DETECT, [base64.b64encode(cv2.imencode(".png", f)[1]).decode() for f in frames])

        yield run


def agreed_in_browser(in_browser, graph, frames):
    """The number of detections. The first frame has the graph's size, so the runtime vouches for that one too."""
    graph.agreed(frames[:1])
    expected = [
        [
            {"box": box.tolist(), "score": float(score), "classId": int(class_id)}
            for box, score, class_id in zip(*graph(frame), strict=True)
        ]
        for frame in frames
    ]
    assert in_browser(graph.graph, frames) == expected
    return sum(map(len, expected))


@pytest.mark.parametrize("model", ["trained", "trained_channels"])
def test_onnxruntime_web(in_browser, client, model, request):
    trained = request.getfixturevalue(model)
    frames = [scene(seed, 2)[0] for seed in range(100, 104)]
    others = [cv2.resize(frames[0], size) for size in ((1001, 563), (211, 190))]
    assert agreed_in_browser(in_browser, client(trained), [*frames, *others, np.zeros_like(frames[0])]) >= 10


@pytest.mark.parametrize("kind", KINDS)
def test_onnxruntime_web_with_random_models(in_browser, client, kind):
    assert (
        agreed_in_browser(in_browser, client(random_detector(1, *KINDS[kind]), (120, 90)), [clutter(0, 120, 90)]) >= 10
    )
