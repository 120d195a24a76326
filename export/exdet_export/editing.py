"""Changed copies of a finished model. All but `joined` are for a model of one part."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exdet.layout import CONFIDENCE_UNITS
from exdet.model import Model
from exdet.rules import FINEST_STEP
from exdet_export.classifier import Stage
from exdet_export.quantise import stage_sections


def edited(
    model: Model, sections: Mapping[str, np.ndarray] = {}, about: Mapping[str, Any] = {}, **header: int
) -> Model:
    return Model.assemble({**model.header, **header}, {**model.sections, **sections}, {**model.about, **about})


def joined(parts: Sequence[Model]) -> Model:
    """One model with the first's threshold. The others' odds are scaled, so that it keeps what their own did."""
    return Model.join([_at_threshold(part, parts[0].header["threshold"]) for part in parts])


def _at_threshold(model: Model, threshold: int) -> Model:
    if model.header["threshold"] == threshold:
        return model
    odds = _odds(model["confidence"]) * _odds(threshold) / _odds(model.header["threshold"])
    return edited(model, {"confidence": np.ceil(CONFIDENCE_UNITS * (1 - 1 / (1 + odds)))}, threshold=threshold)


def _odds(confidence: np.ndarray | int) -> np.ndarray:
    inside = np.clip(confidence, 1, CONFIDENCE_UNITS - 1)
    return inside / (CONFIDENCE_UNITS - inside)


def with_first_stages(model: Model, count: int) -> Model:
    stages = model["stages"][:count]
    measures, trees = stages["measures"].sum(), stages["trees"].sum()
    kept = {"stages": count, "measures": measures, "references": measures, "nodes": trees, "leaves": trees}
    sections = {name: model[name][:length] for name, length in kept.items()}
    return edited(model, sections, {"exemplars": model.about["exemplars"][:count]})


def with_stages_added(model: Model, stages: list[Stage]) -> Model:
    """After its own, which keep their numbers. The new ones' branches count the old stages too."""
    added = stage_sections(stages, len(model.class_names))
    added["nodes"]["measure"] += model.header["measures"]
    sections = {name: np.concatenate([model[name], section]) for name, section in added.items()}
    return edited(model, sections, {"exemplars": [*model.about["exemplars"], *(stage.origin for stage in stages)]})


def with_min_size(model: Model, min_size: int) -> Model:
    """One that by default searches as `model` does when it is given this `min_size`, in frames like its own."""
    windows, channels, old = model["windows"].copy(), model["channels"].copy(), model.header["min_size"]
    windows["min_size"] = np.maximum(windows["min_size"] * min(min_size, old) // old, min_size)
    channels["step"] = np.maximum(channels["step"].astype(np.int64) * min(min_size, old) // old, FINEST_STEP)
    return edited(model, {"windows": windows, "channels": channels}, min_size=min_size)
