"""Models of random numbers, which reach what training seldom does: wrapped sums, ties, empty stages, deep branches."""

import numpy as np

from exdet import Detector, layout
from exdet.layout import Descriptor
from exdet.model import Model


def records(dtype, count, **fields):
    result = np.zeros(count, dtype)
    for name, values in fields.items():
        result[name] = values
    return result


def random_cascade(rng):
    count = rng.integers(1, 4)
    width, height = rng.integers(2, 9, (2, count))
    windows = records(
        layout.WINDOW,
        count,
        width=width,
        height=height,
        object_width=rng.integers(16 * width - 15, 16 * width + 1),
        object_height=rng.integers(16 * height - 15, 16 * height + 1),
        overhang_x=rng.integers(width // 2 + 1),
        overhang_y=rng.integers(height // 2 + 1),
        min_size=rng.integers(8, 30, count),
        cascade_stages=rng.integers(1, 5, count),
    )
    window_of = np.repeat(windows, windows["cascade_stages"])[:, None]
    shape = len(window_of), layout.STUMPS_PER_STAGE
    limits = {"plane": layout.PLANES, "x": window_of["width"], "y": window_of["height"]}
    places = {f"{name}_{end}": rng.integers(limit, size=shape) for name, limit in limits.items() for end in "ab"}
    top = rng.choice([2, layout.MAX_VOTE])  # small votes make ties
    stumps = records(
        layout.STUMP, shape, **places, split=rng.integers(-20, 20, shape), vote=rng.integers(top + 1, size=shape)
    )
    totals = np.concatenate(
        [part.sum(axis=1).cumsum() for part in np.split(stumps["vote"], windows["cascade_stages"].cumsum())]
    )
    return {
        "windows": windows,
        "stumps": stumps,
        "cascade_stages": records(layout.CASCADE_STAGE, len(totals), reject_below=0.4 * totals, even_odds=0.6 * totals),
    }


def random_descriptor(rng, kind, width, height):
    """Its settings, its sections and its number of regions."""
    if kind != Descriptor.LEARNED:
        side, step = rng.integers(2, 9), rng.integers(1, 9)
        settings = {"region_side": side, "region_step": step, "edge_threshold": rng.integers(60)}
        sections = {"layers": np.empty(0, layout.LAYER), "weights": np.empty(0), "factors": np.empty(0)}
        return settings, sections, ((width - side) // step + 1) * ((height - side) // step + 1)
    stride = rng.integers(1, 3)
    sections = {
        "layers": records(
            layout.LAYER, 2, kernel=(2, 3), stride=(1, stride), padding=(0, 1), outputs=(16, 32), shift=(6, 8)
        ),
        "weights": rng.integers(-128, 128, 4 * layout.PATCH_DEPTH * 16 + 9 * 16 * 32),
        "factors": rng.integers(-32768, 32768, 48),
    }
    return {}, sections, 2 * ((width // 2 - 2) // stride + 1) * ((height // 2 - 2) // stride + 1)


def random_stages(rng, classes, regions, top):
    """`top` bounds the values of a descriptor."""
    count = rng.choice([0, 3, 14, 30], p=[0.1, 0.2, 0.4, 0.3])
    measures, trees = rng.integers(1, 5, count), rng.integers(4, size=count)
    stages = records(
        layout.STAGE,
        count,
        aspect=256,
        measures=measures,
        trees=trees,
        reject_below=np.where(rng.random(count) < 0.3, -200 * np.sqrt(np.arange(count) + 1), -(2**31)),
        vote=rng.choice([0, 0, 70], count),
        parent=np.where(rng.random(count) < 0.5, -1, rng.integers(-1, np.arange(count))),
        nearest=rng.integers(2 * top, size=count),
        farthest=rng.integers(2 * top, 12 * top, count),
    )
    dead_ends = (stages["parent"] >= 0) & (
        rng.random(count) < 0.2
    )  # never met, so their thresholds must reject nothing
    stages["farthest"][dead_ends], stages["reject_below"][dead_ends] = -1, 9999
    total, ends = measures.sum(), np.repeat(measures.cumsum(), trees)[:, None]
    shape = trees.sum(), layout.TREE_LEAVES - 1
    tested = ends - 1 - rng.integers(np.repeat(measures, trees)[:, None], size=shape)
    return {
        "stages": stages,
        "measures": records(
            layout.MEASURE,
            total,
            region=rng.integers(regions, size=total),
            channels=rng.integers(1 << 16, size=total),
            in_prototype=rng.integers(2, size=total),
        ),
        "references": rng.integers(top + 1, size=(total, layout.REGION_BYTES)),
        "nodes": records(layout.NODE, shape, measure=tested, split=rng.integers(2 * top, 5 * top, shape)),
        "leaves": rng.integers(-20, 21, (trees.sum(), layout.TREE_LEAVES, classes)) * 10,
    }


def random_detector(seed, kind):
    rng = np.random.default_rng([seed, kind])
    classes, (width, height) = int(rng.integers(1, 4)), 2 * rng.integers(4, 12, 2)
    settings, descriptor, regions = random_descriptor(rng, kind, width, height)
    sections = {
        **random_cascade(rng),
        **descriptor,
        **random_stages(rng, classes, regions, 2 if kind == Descriptor.DIRECTIONS else 100),
        "proximity": np.empty(0),
        "edge_maps": np.empty((0, 0, 2, layout.EDGE_BATCH)),
        "box_weights": rng.integers(-128, 128, (4, regions * layout.REGION_BYTES)),
        "box_biases": rng.integers(-9999, 9999, 4),
        "confidence": np.sort(rng.integers(1, layout.CONFIDENCE_UNITS, layout.KNOTS)),
    }
    settings |= {
        "descriptor": kind,
        "patch_width": width,
        "patch_height": height,
        "patch_margin_x": rng.integers(3),
        "patch_margin_y": rng.integers(3),
        "min_size": 12,
        "proposal_weight": rng.integers(300),
        "rescore_from": rng.integers(-200, 200),
        "rescore_mirrored": rng.integers(2),
        "proposal_iou": rng.integers(300, 1025),
        "nms_iou": rng.integers(200, 900),
        "nms_containment": rng.integers(600, 1025),
        "box_shift": rng.integers(8, 13),
    }
    about = {"class_names": list("abc"[:classes]), "exemplars": [{}] * len(sections["stages"]), "training": {}}
    return Detector(Model.assemble(settings, sections, about))
