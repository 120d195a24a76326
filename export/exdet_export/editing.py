"""Changed copies of a finished model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from exdet.model import Model
from exdet.rules import FINEST_STEP
from exdet_export.classifier import Stage
from exdet_export.quantise import stage_sections


def edited(
    model: Model, sections: Mapping[str, np.ndarray] = {}, about: Mapping[str, Any] = {}, **header: int
) -> Model:
    return Model.assemble({**model.header, **header}, {**model.sections, **sections}, {**model.about, **about})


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
