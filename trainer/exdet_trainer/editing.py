"""Changed copies of a finished model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from exdet.model import Model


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
