"""What lies among the photos but is not one of them."""

from collections import defaultdict
from pathlib import Path

from exdet.seals import is_sealed
from exdet_trainer.data.labels.folder import Folder
from exdet_trainer.data.wording import listed

CONTACT_SHEET_NAME = "contact-sheet.jpg"


def is_own_output(path: Path) -> bool:
    """A contact sheet or a drawing of detections shows objects, and has no label file: it would pass for background."""
    try:
        return path.name == CONTACT_SHEET_NAME or is_sealed(path, "sheet") or is_sealed(path, "drawing")
    except OSError:
        return False  # reading it as a picture will say why


def unlisted(folder: Folder, under: Path) -> list[str]:
    """A note for each reason why folders or links were not followed."""
    names = defaultdict(list)
    for path, why in folder.listing.passed_over:
        if path.is_relative_to(under):
            names[why].append(folder.name_of(path))
    return [f"passed over {listed(each)}: {why}" for why, each in names.items()]
