"""Runs the assistant in a process of its own, so that the page never waits for Python's interpreter lock."""

import logging
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from exdet.errors import ExdetError
from exdet.native.library import library
from exdet_trainer.kernels import kernels
from exdet_trainer.labelling.assistant import Advice, Assistant
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.picture import Picture
from exdet_trainer.workers import workers

PYTHON = sys.executable, "-P"  # without the user's folder on the import path
IDLE_SECONDS = 2.0  # between looks for new pictures; new labels wake it at once

log = logging.getLogger(__name__)


class Background:
    def __init__(self, folder: LabelFolder) -> None:
        self.advice: Advice | None = None
        self.doubts: dict[str, float] = {}
        self.problem: str | None = None
        self.is_learning = self.is_paused = False
        self._sent: dict[str, Picture] = {}
        self._folder, self._woken, self._is_closed = folder, threading.Event(), False
        # In a session of its own, it does not hear Ctrl-C. It ends when its input does, even after a kill.
        command = [*PYTHON, "-c", f"from {__name__} import serve; serve()"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._thread = threading.Thread(target=self._converse, name="exdet-assistant", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._is_closed = True
        self._process.kill()
        self.wake()
        self._thread.join()
        with suppress(OSError), self._process:
            pass

    def _converse(self) -> None:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            while not self._is_closed:
                self._woken.clear()
                if self.is_paused or not self._take_turn(requests, answers):
                    self._woken.wait(IDLE_SECONDS)
        except (OSError, EOFError, pickle.UnpicklingError):
            if not self._is_closed:
                self.problem, self.is_learning = "learning has stopped; start exdet label again for more of it", False
                log.warning("%s", self.problem)

    def _take_turn(self, requests: IO[bytes], answers: IO[bytes]) -> bool:
        """Whether there was anything to do."""
        pictures = {each.key: each for each in self._folder.pictures()}
        changed = {key: each for key, each in pictures.items() if self._sent.get(key) is not each}
        _send((self._sent.keys() - pictures.keys(), changed), requests)
        self._sent = pictures
        advice = pickle.load(answers)
        self.problem = advice if isinstance(advice, str) else None
        self.is_learning = isinstance(advice, Advice)
        self.advice = advice if self.is_learning else self.advice
        doubts = pickle.load(answers)
        self.doubts = self.doubts | doubts
        return self.is_learning or bool(doubts)


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Told which pictures have gone or changed, answer with a round's advice or its problem, and then with doubts."""
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    library(), kernels()  # the first run compiles them, while the user draws
    with workers() as map_, suppress(EOFError, OSError, KeyboardInterrupt, pickle.UnpicklingError):
        assistant, known = Assistant(map_), dict[str, Picture]()
        while True:
            gone, changed = pickle.load(requests)
            known = {key: each for key, each in (known | changed).items() if key not in gone}
            pictures = list(known.values())
            try:
                _send(assistant.learn(pictures), answers)
            except ExdetError as error:
                _send(str(error), answers)
            _send(assistant.survey(pictures), answers)
