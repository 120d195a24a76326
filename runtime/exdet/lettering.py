"""Text as pixels, in any script. OpenCV writes ASCII; for the rest, Pillow finds the letters in the system's fonts."""

import logging
import os
import re
import unicodedata
from functools import cache, lru_cache
from itertools import takewhile
from pathlib import Path

import numpy as np

from exdet.images import opencv

BASELINE = 0.75  # from the top of a line, in its heights
FONT_SIZE = 0.8  # likewise; tall scripts then fit
_FONT_FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"),
    *("$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"),
)
_PLAIN_FONT = re.compile(r"sans|arial|helvetica|segoeui|gothic|hei|msyh|malgun|nirmala", re.IGNORECASE)
_FANCY_FONT = re.compile(r"bold|black|italic|oblique|light|thin|mono|serif|condensed", re.IGNORECASE)
_NO_LETTER = "\U0010ffff"

log = logging.getLogger(__name__)


def lettering(text: str, height: int) -> np.ndarray:
    """The ink of one line, from 0 to 255: `height` rows, and as many columns as it needs."""
    pieces, text = [np.zeros((height, 0), np.uint8)], unicodedata.normalize("NFC", text)
    while not text.isascii():
        # The ASCII at the end, such as a confidence, changes too often to choose a font by.
        font, length = _best_font(text.rstrip("".join(map(chr, range(128)))))
        run, text = text[: length or 1], text[length or 1 :]
        pieces.append(_by_pillow(run, font, height) if font else _by_opencv(ascii(run)[1:-1], height))
    return np.hstack([*pieces, _by_opencv(text, height)])


def _by_opencv(text: str, height: int) -> np.ndarray:
    cv2 = opencv()
    font, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, height // 16)
    scale = height / 38  # capitals are then a little over half of the line's height
    ink = np.zeros((height, cv2.getTextSize(text, font, scale, weight)[0][0] if text else 0), np.uint8)
    if ink.size:
        cv2.putText(ink, text, (0, round(BASELINE * height)), font, scale, 255, weight, cv2.LINE_AA)
    return ink


def _by_pillow(text: str, font_file: Path, height: int) -> np.ndarray:
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.FreeTypeFont(font_file, max(1, round(FONT_SIZE * height)))
    right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    if right_to_left and font.layout_engine != ImageFont.Layout.RAQM:
        # Pillow joins and orders such letters only with FriBiDi, which Windows and macOS lack. OpenCV 5 has its own.
        if hasattr(opencv(), "FontFace"):
            return _by_opencv(text, height)
        text = text[::-1]
    ink = Image.new("L", (round(font.getlength(text)) + 1, height))
    ImageDraw.Draw(ink).text((0, BASELINE * height), text, 255, font, anchor="ls")
    return np.asarray(ink)


@lru_cache(maxsize=1024)
def _best_font(text: str) -> tuple[Path | None, int]:
    """The plainest of the fonts that have the longest start of the text, and that start's length."""
    best: tuple[Path | None, int] = None, 0
    for file in _font_files():
        try:
            length = _letters_known(file, text)
        except OSError:  # a damaged font, or one of bitmaps
            continue
        best = (file, length) if length > best[1] else best
        if length == len(text):
            break
    if best[0] is None and not text[0].isascii():
        _warn_once()
    return best


def _letters_known(file: Path, text: str) -> int:
    from PIL import ImageFont

    font = ImageFont.FreeTypeFont(file, 12, layout_engine=ImageFont.Layout.BASIC)  # the other gives a lone mark a base
    unknown = bytes(font.getmask(_NO_LETTER))
    return len([*takewhile(lambda letter: letter.isspace() or bytes(font.getmask(letter)) != unknown, text)])


@cache
def _font_files() -> list[Path]:
    try:
        import PIL.ImageFont  # noqa: F401
    except ImportError:
        return []
    folders = (Path(os.path.expanduser(os.path.expandvars(folder))) for folder in _FONT_FOLDERS)  # noqa: PTH111
    files = [file for folder in folders for file in folder.rglob("*.[oOtT][tT][fFcC]")]
    files = [file for file in files if file.stem != "LastResort"]  # macOS's, which has a placeholder for every letter
    return sorted(
        files, key=lambda file: (bool(_FANCY_FONT.search(file.stem)), not _PLAIN_FONT.search(file.stem), file)
    )


@cache
def _warn_once() -> None:
    log.warning(
        "no font here has all the letters of the captions, so some are drawn as codes; on Debian, install python3-pil,"
        " fonts-noto-core and fonts-noto-cjk"
    )
