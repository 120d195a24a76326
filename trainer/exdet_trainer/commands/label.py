"""`exdet label`: videos and photos in, a labelled set out."""

import argparse
import os
import shlex
import signal
import sys
import threading
import time
import webbrowser
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from exdet.errors import ExdetError
from exdet.service.process import catch_stop_signals, start_log
from exdet.sources.source import TICK_SECONDS
from exdet.text import printable
from exdet.web.access import listening_address
from exdet.web.server import WebServer
from exdet_trainer.data.wording import counted
from exdet_trainer.labelling.api import MAX_REQUEST_BYTES, LabellingApi
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.intake import Intake
from exdet_trainer.labelling.labels import Status
from exdet_trainer.labelling.teacher import THRESHOLD, Teacher
from exdet_trainer.labelling.teaching import FRAMES, teach
from exdet_trainer.options.settings import Settings

PORT = "8377"  # the same each time, so that a tab which is still open finds the command again
HEAD_START = 1.5  # seconds in which to read the sources, so that the first picture is already chosen from many


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE... -o FOLDER [options]"
    add = parser.add_argument
    add("sources", nargs="*", metavar="SOURCE", help="videos, photos, a labelled set, a camera's number or a stream")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="for the labelled pictures; give it again to go on",
    )
    add("--classes", type=_names, default=[], metavar="A,B", help="the classes, which can also be named on the page")

    add = parser.add_argument_group("the page").add_argument
    add("--model", type=Path, metavar="MODEL.exd", help="where its button saves the model (default: FOLDER.exd)")
    add("--effort", type=float, default=1, metavar="X", help="that model's, as in exdet train (default: 1)")
    add("--page", metavar="[HOST:]PORT", help=f"where to serve it (default: {PORT}, or any free port, on this machine)")
    add("--token", help="its password, needed beyond this machine (default: the variable EXDET_LABEL_TOKEN)")
    add("--no-browser", action="store_true", help="only print its address")

    add = parser.add_argument_group("instead of the page").add_argument
    add("--teacher", metavar="MODEL", help="let a detector from huggingface.co or a folder label the --classes")
    add("--frames", type=int, metavar="N", help=f"how many frames it labels, beside every photo (default: {FRAMES})")
    add("--threshold", type=float, metavar="T", help=f"its least confidence in an object (default: {THRESHOLD})")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def run(args: argparse.Namespace) -> None:
    start_log()
    args.output = args.output.expanduser()
    if args.output.exists() and not args.output.is_dir():
        raise ExdetError(f"{args.output} is a file; give a folder after -o")
    model = args.model or Path(f"{args.output.resolve()}.exd")
    folder = LabelFolder(args.output, args.classes)
    if args.teacher:
        _teach(args, folder)
    else:
        _serve(args, folder, model)
    counts = Counter(each.labels.status for each in folder.pictures() if each.labels.status is not Status.NEW)
    output, kinds = printable(shlex.quote(str(args.output))), (f"{count} {status}" for status, count in counts.items())
    print(f"the pictures in {output}: {', '.join(kinds)}" if counts else "nothing was labelled")
    if counts:
        print(f"to review:  exdet label -o {output}" if args.teacher else "to go on:   the same command again")
        print(f"to train:   exdet train {output} -o {printable(shlex.quote(model.name))}")


def _teach(args: argparse.Namespace, folder: LabelFolder) -> None:
    frames = FRAMES if args.frames is None else args.frames
    threshold = THRESHOLD if args.threshold is None else args.threshold
    if not args.classes:
        raise ExdetError("--teacher needs --classes, the objects to label, as in --classes cat,person")
    if frames < 1 or not 0 < threshold < 1:
        raise ExdetError("--frames must be 1 or more, and --threshold between 0 and 1")
    with closing(Intake(folder, args.sources)) as intake:
        count = teach(folder, intake, Teacher(args.teacher, args.classes, threshold), frames)
        _require_pictures(folder, intake)
    objects = ", ".join(f"{name} {number}" for name, number in folder.class_counts().items())
    print(printable(f"{args.teacher} labelled {counted(count, 'new picture')}; the objects are now {objects}"))


def _serve(args: argparse.Namespace, folder: LabelFolder, model: Path) -> None:
    token = args.token or os.environ.get("EXDET_LABEL_TOKEN") or None
    listening_address(args.page or PORT, token)
    Settings(effort=args.effort)
    if args.frames is not None or args.threshold is not None:
        raise ExdetError("--frames and --threshold are for a teacher; leave them out, or add --teacher")
    if model.suffix.lower() != ".exd":
        raise ExdetError(f"the model's name must end in .exd, as in {model.stem or 'model'}.exd")
    with (
        closing(Intake(folder, args.sources)) as intake,
        closing(LabellingApi(folder, intake, model, args.effort)) as api,
    ):
        ready = time.monotonic() + HEAD_START
        while intake.is_reading and time.monotonic() < ready:
            time.sleep(TICK_SECONDS / 4)
        _require_pictures(folder, intake)
        with closing(_server(api, args.page, token)) as server:
            is_stopping = catch_stop_signals()
            if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
                signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))  # so a closed terminal leaves no frames
            print(f"label at {server.url} (every edit is saved at once; Ctrl-C ends it)", flush=True)
            if not args.no_browser:
                _open_browser(server.url)
            while not is_stopping():
                _require_pictures(folder, intake)
                time.sleep(TICK_SECONDS)


def _require_pictures(folder: LabelFolder, intake: Intake) -> None:
    if not (intake.is_reading or intake.cameras or folder.pictures()):
        raise ExdetError("found no picture that can be read; give a video, photos, a labelled set or a camera")


def _server(api: LabellingApi, address: str | None, token: str | None) -> WebServer:
    if not address:
        with suppress(ExdetError):
            return _server(api, PORT, token)
    return WebServer(address or "0", api.respond, token=token, max_body=MAX_REQUEST_BYTES)


def _open_browser(url: str) -> None:
    """Without a screen, Linux would fill the terminal with a text browser."""
    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers do not return
