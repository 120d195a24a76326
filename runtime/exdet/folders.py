"""The files that a user means by a folder or a wildcard."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from exdet.errors import ExdetError

MAX_FILES = 1_000_000
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")  # of macOS, Synology and Windows


class Listing(NamedTuple):
    files: list[Path]  # ordinary files, by name, with a folder's own before those of its subfolders
    passed_over: list[tuple[Path, str]]  # with why


def list_folder(folder: Path, leave_out: Iterable[Path] = ()) -> Listing:
    """Follows links, but enters no folder twice, nor any of `leave_out`. Hidden files get no mention."""
    listing, waiting = Listing([], []), [folder]
    visited = {os.path.realpath(place) for place in leave_out} - {os.path.realpath(folder)}
    while waiting:
        place = waiting.pop()
        if (real := os.path.realpath(place)) not in visited:
            visited.add(real)
            waiting += reversed(_enter(place, listing))
        if len(listing.files) > MAX_FILES:
            raise ExdetError(f"{folder} holds over {MAX_FILES:,} files: give the data a folder of its own")
    return listing


def _enter(place: Path, listing: Listing) -> list[Path]:
    """List a folder's files, and return its subfolders."""
    subfolders = []
    try:
        with os.scandir(place) as found:
            entries = sorted(found, key=lambda entry: (natural_order(entry.name), entry.name))
    except OSError as error:
        listing.passed_over.append((place, f"it cannot be read ({error.strerror})"))
        return []
    for entry in entries:
        path = place / entry.name
        # A link that leads in a circle makes the entry's own tests raise.
        is_file = os.path.isfile(entry) if entry.is_symlink() else entry.is_file()  # noqa: PTH113
        is_folder = not is_file and os.path.isdir(entry)  # noqa: PTH112
        if entry.name.startswith(_HIDDEN):
            listing.passed_over.extend([(path, "it is a hidden folder")] if is_folder else [])
        elif is_folder:
            subfolders.append(path)
        elif is_file:
            listing.files.append(path)
        else:
            listing.passed_over.append((path, "it is a broken link, or not an ordinary file"))
    return subfolders


def natural_order(name: str) -> list[str | int]:
    """A sorting key that puts frame2 before frame10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]{1,18})", name.casefold()))]


def expanded(path: Path) -> list[Path]:
    """What a Unix shell makes of `~`, `*` and `?`, which Windows' shells pass on as they are."""
    if os.path.lexists(path):
        return [path]
    name = os.path.expanduser(path)  # noqa: PTH111 (Path's raises for a name that only starts with a tilde)
    matches = glob.glob(name.replace("[", "[[]"), recursive=True)  # noqa: PTH207 (it takes absolute patterns)
    return [*map(Path, sorted(matches, key=natural_order))] or [Path(name)]
