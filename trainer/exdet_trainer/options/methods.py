"""The choices of method: what describes a proposal, and how boosting goes. docs/method.md explains them."""

import argparse
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from exdet.errors import ExdetError
from exdet.layout import Descriptor
from exdet_export.classifier import Classifier, Edges, Regions

REGIONS = {"directions": Regions(Descriptor.DIRECTIONS, 4, 4, 30), "channels": Regions(Descriptor.CHANNELS, 4, 4)}
EDGE_THRESHOLD, EDGE_OUTLIER = 50, 1 / 16
WIDEST_REACH, WIDEST_TURN = 16, 90


@dataclass(frozen=True)
class Recipe:
    """A method with every choice made. The defaults are the default method's."""

    features: str = "learned"
    tests: str = "distances"
    boosting: str = "logit"
    weak: str = "table"
    weak_per_exemplar: int = 6
    inner_weights: str = "outer"
    selection: str = "covering"
    candidates: int | None = None  # a few more than there are exemplars
    tried: int = 2
    refit: bool = True
    levels: int = 0
    floating: str = "none"
    acceptable_cost: float = 0
    miss_weight: float = 0.5
    validation_curve: bool = False
    edge_reach: float | None = None
    edge_turn: float | None = None


_PAPER = Recipe(boosting="discrete", weak="stump", selection="random", candidates=200, tried=1000)
METHODS = {
    "default": Recipe(),
    "mfec": replace(_PAPER, features="directions", weak_per_exemplar=30, inner_weights="balanced"),
    "sfec": replace(_PAPER, features="edges", weak_per_exemplar=1),
    "channel-trees": Recipe(features="channels", tests="values", weak="tree", weak_per_exemplar=8, tried=1),
}


def _one_of(text: str, *choices: str) -> Any:
    return field(default=None, metadata={"help": text, "choices": choices})


def _number(text: str, kind: type, low: float, high: float) -> Any:
    return field(default=None, metadata={"help": text, "type": kind, "range": (low, high)})


def _flag(text: str) -> Any:
    return field(default=None, metadata={"help": text, "action": argparse.BooleanOptionalAction})


@dataclass(frozen=True)
class Method:
    """A named method, and changes to it. Whatever is left as None is as that method has it."""

    method: str | None = _one_of("the method, which the options below change", *METHODS)
    features: str | None = _one_of("what describes a proposal", "learned", "directions", "channels", "edges")
    tests: str | None = _one_of("test distances to exemplars, or plain values", "distances", "values")
    boosting: str | None = _one_of("discrete AdaBoost, RealBoost or LogitBoost", "discrete", "real", "logit")
    weak: str | None = _one_of("the weak classifier", "stump", "table", "tree")
    weak_per_exemplar: int | None = _number("the number of weak classifiers on an exemplar", int, 1, 32)
    inner_weights: str | None = _one_of("the weights from which an exemplar's boosting starts", "outer", "balanced")
    selection: str | None = _one_of("which objects may become exemplars", "covering", "random")
    candidates: int | None = _number("the size of that candidate set", int, 1, 1000)
    tried: int | None = _number("the most candidates tried for each exemplar", int, 1, 1000)
    refit: bool | None = _flag("fit all real-valued leaves again at the end")
    levels: int | None = _number("how often the hierarchy of exemplars forks", int, 0, 4)
    floating: str | None = _one_of("the loops that use FloatBoost", "none", "inner", "outer", "both")
    acceptable_cost: float | None = _number("stop adding exemplars under this training cost", float, 0, 1)
    miss_weight: float | None = _number("the miss rate's share of that cost; false alarms have the rest", float, 0, 1)
    validation_curve: bool | None = _flag("keep the number of exemplars that does best on held-out photos")
    edge_reach: float | None = _number("SFEC's delta, in pixels (default: estimated)", float, 1, WIDEST_REACH)
    edge_turn: float | None = _number("SFEC's alpha, in degrees (default: estimated)", float, 6, WIDEST_TURN)

    @property
    def recipe(self) -> Recipe:
        given = {each.name: value for each in fields(Recipe) if (value := getattr(self, each.name)) is not None}
        return replace(METHODS[self.method or "default"], **given)

    @property
    def learns_descriptor(self) -> bool:
        return self.recipe.features == "learned"

    def shaped(self, classifier: Classifier) -> Classifier:
        """An untrained classifier, set up for this method."""
        if self.recipe.features != "edges":
            return replace(classifier, fixed=REGIONS.get(self.recipe.features))
        no_maps = np.empty((0, classifier.patch.width * classifier.patch.height, 2), np.uint8)
        return replace(classifier, fixed=Edges(EDGE_THRESHOLD, WIDEST_REACH, WIDEST_TURN, EDGE_OUTLIER, no_maps))

    def check(self) -> None:
        """Refuse choices that do not exist, or do not go together."""
        for each in fields(Method):
            if (value := getattr(self, each.name)) is not None:
                _check_value(each.name, value, **each.metadata)
        recipe = self.recipe
        is_edges, is_plain = recipe.features == "edges", recipe.tests == "values"
        conflicts = {
            "inner_weights 'balanced' needs boosting 'discrete'; choose inner_weights 'outer'": (
                recipe.inner_weights == "balanced" and recipe.boosting != "discrete"
            ),
            "edge maps have no plain values; choose tests 'distances'": is_edges and is_plain,
            "edge maps are all matched at once, so a hierarchy saves nothing; leave out levels": (
                is_edges and recipe.levels
            ),
            "a hierarchy forks on distances to exemplars; leave out levels, or tests 'values'": (
                is_plain and recipe.levels
            ),
            "edge_reach and edge_turn apply only to edge maps; choose method 'sfec', or leave them out": (
                not is_edges and (recipe.edge_reach or recipe.edge_turn)
            ),
        }
        for message, applies in conflicts.items():
            if applies:
                raise ExdetError(message)


def _check_value(name: str, value: object, **rules: Any) -> None:
    if "choices" in rules and value not in rules["choices"]:
        raise ExdetError(f"{name} is {value!r}; it must be one of {', '.join(rules['choices'])}")
    if "range" in rules:
        (low, high), is_whole = rules["range"], rules["type"] is int
        if not (isinstance(value, Integral if is_whole else Real) and low <= value <= high):
            raise ExdetError(f"{name} is {value!r}; it must be a {'whole ' * is_whole}number from {low} to {high}")


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    """One option for each of `Method`'s fields, None when it is not given."""
    group = parser.add_argument_group(
        "for experiments", "The papers' methods and their variations. The default is the most accurate."
    )
    for each in fields(Method):
        options = dict(each.metadata)
        if options.pop("range", None):
            options["metavar"] = "N" if options["type"] is int else "X"
        group.add_argument(f"--{each.name.replace('_', '-')}", **options)
