"""Time a model's web export in Chromium, beside the runtime held to 128-bit vectors.

    python benchmarks/web_speed.py DATA [--model pedestrian]

Each of the first 20 INRIA test photos, at 640x480, counts with its least time by the clock. Needs Debian's chromium.
"""

import base64
import json
import shutil
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlparse

import cv2
import numpy as np
from common import argument_parser, measure, print_table, timing_frames
from playwright.sync_api import sync_playwright

import exdet
from exdet_export.web import MODULES, export_web
from exdet_trainer.data import load_dataset

TURNS, CALLS = 8, 4  # a browser's clock is coarse, so several calls are timed as one
IN_BROWSER = """async ([model, pictures, turns, calls]) => {
  const detector = await (await import("./exdet.js")).load(model), frames = [];
  for (const picture of pictures) {
    const context = new OffscreenCanvas(640, 480).getContext("2d");
    context.drawImage(await createImageBitmap(await (await fetch(`data:image/png;base64,${picture}`)).blob()), 0, 0);
    frames.push(context.getImageData(0, 0, 640, 480));
  }
  const least = frames.map(() => Infinity);
  for (let turn = 0; turn < turns; turn++) {
    frames.forEach((frame, index) => {
      const start = performance.now();
      for (let call = 0; call < calls; call++) detector.detect(frame);
      least[index] = Math.min(least[index], (performance.now() - start) / calls);
    });
    await new Promise((resume) => setTimeout(resume, 50));  // the browser optimises in the background
  }
  return least;
}"""


def runtime_times(model, frames):
    detector, least = exdet.load(model), np.full(len(frames), np.inf)
    for index, frame in [*enumerate(frames)] * TURNS * CALLS:
        start = time.perf_counter()
        detector(frame)
        least[index] = min(least[index], 1000 * (time.perf_counter() - start))
    return least.tolist()


def browser_times(paths, module, frames):
    site, pictures = paths[0].parent, [base64.b64encode(cv2.imencode(".png", frame)[1]).decode() for frame in frames]
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route("**/*", lambda route: route.fulfill(path=site / urlparse(route.request.url).path[1:]))
        if "relaxed" not in module:
            page.add_init_script("WebAssembly.validate = () => false")
        page.goto("http://localhost/index.html")  # the route answers, so no request leaves the browser
        return page.evaluate(IN_BROWSER, [paths[-1].name, pictures, TURNS, CALLS])


def rows(frames, paths):
    narrow = measure(sys.executable, *sys.argv, "--runtime", environment={"NUMBA_CPU_NAME": "x86-64-v2"})
    usual = np.median(json.loads(narrow.output))
    yield "the runtime, 128-bit", f"{usual:.2f}", "1", ""
    for module in MODULES:
        ms = np.median(browser_times(paths, module, frames))
        fetched = sum(path.stat().st_size for path in (*paths[:2], paths[0].with_name(module)))
        yield f"`{module}`", f"{ms:.2f}", f"{ms / usual:.2f}", fetched // 1000


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--model", default="pedestrian")
    parser.add_argument("--runtime", action="store_true", help="only print the runtime's times")
    args = parser.parse_args()
    frames = timing_frames(load_dataset(args.data / "inria/test.json"))
    if args.runtime:
        print(json.dumps(runtime_times(args.model, frames)))
        return
    with tempfile.TemporaryDirectory() as folder:
        paths = export_web(args.model, Path(folder))
        print_table(args.model, ["", "Median ms", "Ratio", "kB beside the model"], rows(frames, paths))


if __name__ == "__main__":
    main()
