"""A round's worth of sheets, held as the runtime's pyramids, with the candidates that the focus of attention found."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from exdet.model import Model
from exdet.workspace import POSE, POSE_SHIFT
from exdet_trainer.geometry import around, centres, sizes
from exdet_trainer.kernels import kernels
from exdet_trainer.scans import SIZE_SLACK, Scan, match, targets_of
from exdet_trainer.sheet import Sheet

OBJECT_OVERLAP, BACKGROUND_OVERLAP = 0.5, 0.35
MISSES_PER_OBJECT = 6
SAMPLE = np.dtype(
    [
        ("pyramid", "i8"),  # its offset in the shard
        ("box", "f4", 4),
        ("target", "f4", 4),  # the object that it overlaps most
        ("class_id", "i4"),  # of that object; -1 for background
        ("origin", "i4", 2),  # that object's photo and row
        ("overlap", "f4"),
        ("votes", "i4"),  # the focus of attention's, over even odds
        ("is_certain", "?"),  # background that cannot be an unlabelled object
    ]
)


@dataclass(frozen=True, eq=False)
class Shard:
    pyramids: np.ndarray
    objects: np.ndarray  # SAMPLE records, like the rest
    hits: np.ndarray  # candidates on an object
    alarms: np.ndarray  # candidates on background
    misses: np.ndarray  # boxes that are near an object, but too far off to count
    windows: int  # scanned in all
    sheets: int = 1

    def patches(self, model: Model, samples: np.ndarray, poses: np.ndarray | None = None) -> np.ndarray:
        """(samples, height / 2, width / 2, 6), as the runtime cuts them."""
        poses = poses_of(model, samples["box"]) if poses is None else poses
        patches = np.empty(
            (len(samples), model.header["patch_height"] // 2, model.header["patch_width"] // 2, 6), np.uint8
        )
        places = np.ascontiguousarray(samples["pyramid"])
        kernels().cut_patches(model.content, self.pyramids, places, poses, len(samples), _scratch(model), patches)
        return patches

    def descriptors(self, model: Model, samples: np.ndarray) -> np.ndarray:
        return describe(model, self.patches(model, samples))


def describe(model: Model, patches: np.ndarray) -> np.ndarray:
    descriptors = np.empty((len(patches), model.header["descriptor_bytes"]), np.uint8)
    kernels().describe_patches(model.content, patches, len(patches), _scratch(model), descriptors)
    return descriptors


def _scratch(model: Model) -> np.ndarray:
    return np.empty(kernels().scratch_bytes(model.content), np.uint8)


def poses_of(
    model: Model, boxes: np.ndarray, angles: np.ndarray | float = 0, mirrored: np.ndarray | bool = False
) -> np.ndarray:
    header = model.header
    inner = [
        header["patch_width"] - 2 * header["patch_margin_x"],
        header["patch_height"] - 2 * header["patch_margin_y"],
    ]
    across, down = (sizes(boxes) / inner).T
    across = np.where(mirrored, -across, across)
    cos, sin = np.cos(angles), np.sin(angles)
    columns = [*centres(boxes).T, across * cos, across * sin, -down * sin, down * cos]
    return np.rint(np.stack(columns, axis=1) * (1 << POSE_SHIFT)).astype(np.int32).view(POSE)[:, 0]


def scan_sheet(model: Model, sheet: Sheet, most: int, rng: np.random.Generator) -> Shard:
    """A shard of one sheet, with at most `most` false alarms."""
    scan, is_target = Scan(model, sheet), targets_of(sheet, model.header["min_size"])
    grids, places, votes = scan.candidates()
    objects = sheet.boxes[is_target & (len(scan.grids) > 0)]  # with no grid there is no pyramid either
    near = np.repeat(objects, MISSES_PER_OBJECT, axis=0)
    scales = np.exp(rng.uniform(-0.9, 0.9, (len(near), 1)) + rng.normal(0, 0.15, (len(near), 2)))
    near = around(centres(near) + sizes(near) * rng.uniform(-0.6, 0.6, (len(near), 2)), sizes(near) * scales)
    near = near[sizes(near)[:, 1] > SIZE_SLACK * model.header["min_size"]]
    boxes = np.concatenate([objects, scan.boxes(grids, places), near])
    kind = np.repeat([0, 1, 2], [len(objects), len(grids), len(near)])
    found, samples = match(boxes, sheet, is_target), np.zeros(len(boxes), SAMPLE)
    is_object, is_background = found.overlap >= OBJECT_OVERLAP, (found.overlap < BACKGROUND_OVERLAP) & ~found.is_ignored
    samples["box"], samples["target"], samples["overlap"], samples["class_id"] = boxes, boxes, found.overlap, -1
    samples["votes"][kind == 1], samples["is_certain"] = (
        votes,
        sheet.is_complete | found.is_part | (found.overlap > 0.25),
    )
    for name, column in (("target", sheet.boxes), ("class_id", sheet.class_ids), ("origin", sheet.origins)):
        samples[name][is_object] = column[found.target[is_object]]
    parts = samples[kind == 0], samples[(kind == 1) & is_object], samples[(kind == 1) & is_background][:most]
    return Shard(
        scan.pyramid.copy(), *parts, samples[(kind == 2) & is_background], int(scan.extents.prod(axis=1).sum())
    )


def joined(shards: Iterable[Shard], room: np.ndarray) -> Shard:
    """As many shards as fit in `room`, which every round uses again."""
    used, windows, parts = 0, 0, []
    for shard in shards:
        if used + len(shard.pyramids) <= len(room):
            room[used : used + len(shard.pyramids)] = shard.pyramids
            parts.append((shard.objects, shard.hits, shard.alarms, shard.misses))
            for samples in parts[-1]:
                samples["pyramid"] = used
            used, windows = used + len(shard.pyramids), windows + shard.windows
    objects, hits, alarms, misses = (
        np.concatenate([np.empty(0, SAMPLE), *(part[i] for part in parts)]) for i in range(4)
    )
    return Shard(room, objects, hits, alarms, misses, windows, len(parts))


def best_per_object(hits: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The highest score on each object that has a hit."""
    order = np.argsort(-scores, kind="stable")
    return scores[order][np.unique(np.c_[hits["pyramid"], hits["target"]][order], axis=0, return_index=True)[1]]


def jittered(samples: np.ndarray, spread: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Copies whose boxes are off by about the share `spread` in place, size and shape."""
    samples, boxes = samples.copy(), samples["box"]
    noise = rng.uniform(-1.7, 1.7, (len(samples), 5)) * spread
    samples["box"] = around(
        centres(boxes) + 0.7 * noise[:, :2] * sizes(boxes), sizes(boxes) * np.exp(noise[:, 2:4] + 0.7 * noise[:, 4:])
    )
    return samples


def corrections(samples: np.ndarray) -> np.ndarray:
    """The moves that take each box's edges to its target's, as shares of its sides."""
    return (samples["target"] - samples["box"]) / np.tile(sizes(samples["box"]), 2)
