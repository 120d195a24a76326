"""Pictures that exdet itself has left among the photos."""

from pathlib import Path

from exdet.seals import is_sealed

CONTACT_SHEET_NAME = "contact-sheet.jpg"


def is_own_output(path: Path) -> bool:
    """A contact sheet or a drawing of detections shows objects, and has no label file: it would pass for background."""
    try:
        return path.name == CONTACT_SHEET_NAME or is_sealed(path, "sheet") or is_sealed(path, "drawing")
    except OSError:
        return False  # reading it as a picture will say why
