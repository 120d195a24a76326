"""Models of random numbers, which reach what training seldom does: extreme sums, ties, empty stages, deep branches."""

import numpy as np

from exdet import Detector, layout
from exdet.layout import Descriptor, Operation
from exdet.model import Model

# Arguments of `random_detector`: each descriptor that ONNX has, each proposer, and a model of several parts.
KINDS = {
    "learned": (Descriptor.LEARNED, "cascade"),
    "directions": (Descriptor.DIRECTIONS, "cascade"),
    "pooled": (Descriptor.CHANNELS, "cascade"),
    "channels": (Descriptor.LEARNED, "channels"),
    "parts": (Descriptor.LEARNED, "cascade", "channels", "cascade"),
}
SHARED_SUMS = (0, 1), (2, 3), (0, 2), (1, 3)  # of each four inputs, those that x86 or ARM adds in 16 bits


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


def random_filters(rng, layer, depth):
    """Weights as heavy as a model may have, and factors that spread the outputs from 0 to past saturation."""
    outputs, is_depthwise = int(layer["outputs"]), layer["operation"] == Operation.DEPTHWISE
    terms = int(layer["kernel"]) ** 2 * (1 if is_depthwise else depth)
    weights = rng.integers(-128, 128, (terms, outputs)) * (rng.random((terms, outputs)) < rng.random(outputs) + 0.1)
    weights[:, 0], weights[:, 1] = 127, -128
    length = terms if is_depthwise else 4 * int(layer["run"])
    for run in np.split(weights, range(length, terms, length)):
        signed = np.maximum([run, -run], 0)
        lanes = [slice(None)] if is_depthwise else [np.isin(np.arange(len(run)) % 4, pair) for pair in SHARED_SUMS]
        heaviest = np.max([signed[:, lane].sum(axis=1) for lane in lanes], axis=(0, 1))
        run[:] = np.trunc(run * np.minimum(layout.RUN_WEIGHT / np.maximum(heaviest, 1), 1))
    norms = np.linalg.norm(weights, axis=0) + 1
    biases = rng.normal(10, 15, outputs) * norms - (64 if depth == layout.PATCH_DEPTH else 35) * weights.sum(axis=0)
    gains = rng.choice([-1, 1, 1, 1, 1, 1, 1, 5], outputs) * (1 << layout.GAIN_SHIFT) / norms
    skip_gains = rng.integers(-9000, 16000, outputs if layer["skip"] else 0)
    stored = weights.reshape(-1, 1 if is_depthwise else 4, outputs // 16, 16).transpose(2, 0, 3, 1)
    return stored.ravel(), np.r_[biases, gains, skip_gains].astype("<i4").view("<i2")


def random_network(rng, layers):
    """The sections of layers that are given as their fields."""
    layers = np.concatenate([records(layout.LAYER, 1, run=rng.choice([1, 2, 5, 16, 999]), **each) for each in layers])
    depths = [layout.PATCH_DEPTH, *layers["outputs"].tolist()]
    parts = [random_filters(rng, layer, depths[index - layer["back"]]) for index, layer in enumerate(layers)]
    weights, factors = map(np.concatenate, zip(*parts, strict=True))
    return {"layers": layers, "weights": weights, "factors": factors}


def random_channels(rng):
    layers = [{"operation": Operation.DENSE, "kernel": 2, "stride": 1, "outputs": 16}]
    tensors, levels = [None, (16, 0)], int(rng.integers(1, 4))  # each one's depth and halvings
    count = int(rng.integers(5, 12)) + levels
    for index in range(1, count):
        source = index if rng.random() < 0.7 else int(rng.integers(1, index + 1))
        (depth, halvings), is_depthwise = tensors[source], rng.random() < 0.4
        stride = 2 if halvings == 0 or (halvings < 4 and rng.random() < 0.3) else 1
        kernel = rng.choice([3, 5] if is_depthwise else [1, 1, 3, 5])
        outputs, halvings = depth if is_depthwise else int(rng.choice([16, 16, 32, 48])), halvings + stride - 1
        fitting = [(outputs, halvings), (outputs, halvings + 1)]
        skips = [0] if is_depthwise else [at for at, own in enumerate(tensors) if own in fitting] or [0]
        operation = Operation.DEPTHWISE if is_depthwise else Operation.DENSE
        shape = {"kernel": kernel, "stride": stride, "padding": kernel // 2, "outputs": outputs}
        layers.append({"operation": operation, **shape, "back": index - source, "skip": rng.choice(skips)})
        tensors.append((outputs, halvings))
    own = rng.choice([2500, 4096, 5000, 8000]), levels, rng.integers(-70, -20), rng.integers(1, 30)
    sections = {f"channel_{name}": section for name, section in random_network(rng, layers).items()}
    return {"channels": np.array([own], layout.LEARNED_CHANNELS), **sections}


def random_descriptor(rng, kind, width, height, wraps):
    """Its settings, its sections and its number of regions."""
    if kind != Descriptor.LEARNED:
        side, step = rng.integers(2, 9), rng.integers(1, 9)
        settings = {"region_side": side, "region_step": step, "edge_threshold": rng.integers(60)}
        sections = {"layers": np.empty(0, layout.LAYER), "weights": np.empty(0), "factors": np.empty(0)}
        return settings, sections, ((width - side) // step + 1) * ((height - side) // step + 1)
    stride = rng.integers(1, 3)
    regions = 2 * ((width // 2 - 2) // stride + 1) * ((height // 2 - 2) // stride + 1)
    if not wraps:
        layers = [
            {"operation": Operation.DENSE, "kernel": 2, "stride": 1, "outputs": 16},
            {"operation": Operation.DEPTHWISE, "kernel": 3, "stride": 1, "padding": 1, "outputs": 16},
            {"operation": Operation.DENSE, "kernel": 3, "stride": stride, "padding": 1, "outputs": 32},
        ]
        return {}, random_network(rng, layers), regions
    sections = {
        "layers": records(
            layout.LAYER, 2, kernel=(2, 3), stride=(1, stride), padding=(0, 1), outputs=(16, 32), shift=(6, 8)
        ),
        "weights": rng.integers(-128, 128, 4 * layout.PATCH_DEPTH * 16 + 9 * 16 * 32),
        "factors": rng.integers(-32768, 32768, 48),
    }
    return {}, sections, regions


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


def random_detector(seed, kind, proposer="cascade", *added):
    """With a further part for each proposer that is `added`."""
    parts = [random_model(seed + index, kind, each) for index, each in enumerate((proposer, *added))]
    return Detector(Model.join(parts))


def random_model(seed, kind, proposer):
    """Every third seed keeps to format 1: sums that wrap, sizes in pixels, and no crowds."""
    rng = np.random.default_rng([seed, kind])
    classes, (width, height) = int(rng.integers(1, 4)), 2 * rng.integers(4, 12, 2)
    settings, descriptor, regions = random_descriptor(rng, kind, width, height, wraps=seed % 3 == 0)
    sections = {
        **(random_cascade(rng) if proposer == "cascade" else random_channels(rng)),
        **descriptor,
        **random_stages(rng, classes, regions, 2 if kind == Descriptor.DIRECTIONS else 100),
        "proximity": np.empty(0),
        "edge_maps": np.empty((0, 0, 2, layout.EDGE_BATCH)),
        "box_weights": rng.integers(-128, 128, (4, regions * layout.REGION_BYTES)),
        "box_biases": rng.integers(-9999, 9999, 4),
        "confidence": np.sort(rng.integers(1, layout.CONFIDENCE_UNITS, layout.KNOTS)),
    }
    if seed % 3:
        sections |= {"frame_side": rng.integers(50, 110, 1), "crowd_score": rng.integers(-10, 48, 1)}
    if seed % 4 == 1:
        sections["stage_limit"] = rng.integers(0, 400, 1)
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
    return Model.assemble(settings, sections, about)
