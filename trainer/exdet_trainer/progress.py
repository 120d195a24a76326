"""One progress bar for a whole run, with its time estimate."""

import sys
import threading

from tqdm import tqdm


class Progress:
    """Work is counted in rough seconds of one core, so that the bar moves evenly through unlike steps."""

    def __init__(self, shown: bool) -> None:
        self._shown, self._lock = shown, threading.Lock()
        self._bar = tqdm(disable=True)
        self._stopping = False

    def start(self, total: float, done: float = 0) -> None:
        form = "{desc:<19} {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} to go"
        disable = None if self._shown else True  # None shows it on a terminal only
        self._bar = tqdm(
            total=total, initial=done, bar_format=form, disable=disable, leave=False, smoothing=0.01, miniters=0
        )
        self._stopping = False

    def enter(self, step: str) -> None:
        self._bar.set_description_str(step)

    def advance(self, work: float) -> None:
        if self._stopping:
            raise KeyboardInterrupt  # only the main thread hears Ctrl-C, so the others are told here
        with self._lock:
            self._bar.update(min(work, (self._bar.total or 0) - self._bar.n))

    def say(self, text: str) -> None:
        if self._shown:
            tqdm.write(text, file=sys.stderr)

    def stop(self) -> None:
        self._stopping = True
        self._bar.close()
