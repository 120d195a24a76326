"""Training the final model: `exdet train`, in a process of its own."""

import os
import re
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

import exdet
from exdet.detector import Detector
from exdet.errors import ExdetError
from exdet_trainer.labelling.background import PYTHON

ROUND = re.compile(r"round (\d+) of (\d+)")
VERDICT = re.compile(r"on \d+ held-out|WARNING")


class FinalTraining:
    def __init__(self, data: Path, model: Path, effort: float, on_end: Callable[[], object]) -> None:
        self.share = 0.0
        self.lines: list[str] = []  # its verdict, or why it failed
        self.detector: Detector | None = None
        self.is_running = True
        self._process = subprocess.Popen(
            [*PYTHON, "-m", "exdet", "train", str(data), "-o", str(model.absolute()), "--effort", str(effort)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,
        )
        self._thread = threading.Thread(target=self._follow, args=(model, on_end), name="exdet-final", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._process.kill()
        self._thread.join()

    def _follow(self, model: Path, on_end: Callable[[], object]) -> None:
        said = []
        with self._process as process:
            for line in process.stdout or ():
                said.append(line.strip())
                if match := ROUND.match(line):
                    self.share = int(match[1]) / (int(match[2]) + 1)  # the exemplars come last
        try:
            if process.returncode:
                reasons = [line.removeprefix("exdet: ") for line in said if line.startswith("exdet: ")]
                raise ExdetError(reasons[-1] if reasons else "training was stopped; run `exdet train` to see why")
            self.detector, self.lines = exdet.load(model), list(filter(VERDICT.match, said))
        except ExdetError as error:
            self.lines = [str(error)]
        self.is_running = False
        on_end()
