"""The crop classifier, and through it each choice of method."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

from exdet.errors import ExdetError
from exdet.layout import ALL_CHANNELS, NO_DIRECTION
from exdet_export.quantise import quantise
from exdet_trainer import CropClassifier

QUICK = {"features": "channels", "exemplars": 6}


def fitted(crops, **params):
    pictures, labels = crops
    return CropClassifier(**params).fit(pictures[:300], labels[:300] > 0)


def accuracy(classifier, crops):
    return classifier.score(crops[0][300:], crops[1][300:] > 0)


@pytest.mark.parametrize(
    "params",
    [
        {"effort": 0.15, "exemplars": 6},
        {"method": "mfec", "exemplars": 6, "candidates": 20},
        {"method": "mfec", "exemplars": 6, "tried": 3, "inner_weights": "outer", "floating": "both"},
        {"method": "mfec", "exemplars": 7, "candidates": 20, "levels": 1, "selection": "covering"},
        {"method": "sfec", "exemplars": 20},
        {"method": "sfec", "exemplars": 20, "boosting": "real", "weak": "table", "selection": "covering"},
        {"method": "channel-trees", "exemplars": 4},
        {**QUICK, "boosting": "real", "weak": "stump", "floating": "inner"},
        {**QUICK, "boosting": "discrete", "weak": "tree", "weak_per_exemplar": 3},
        {**QUICK, "exemplars": 14, "levels": 2, "floating": "outer"},
    ],
    ids=lambda params: "-".join(map(str, params.values())),
)
def test_each_method_learns_and_the_runtime_agrees(crops, params):
    classifier = fitted(crops, **params)
    assert accuracy(classifier, crops) >= 0.88
    *_, last = classifier.staged_decision_function(crops[0])
    # Rounding can turn a vote whose weak classifiers are evenly split.
    assert np.mean(np.abs(classifier.decision_function(crops[0]) - last) < 0.1) > 0.98


def test_mfec_is_algorithms_1_and_2(crops):
    pictures, labels = crops[0][:300], crops[1][:300] > 0
    classifier = fitted(crops, method="mfec", exemplars=5, candidates=2, weak_per_exemplar=2)
    stages, chosen = classifier.classifier_.stages, classifier.exemplars_.tolist()
    assert len(set(chosen)) == 2
    assert labels[chosen].all()
    for stage, exemplar in zip(stages, chosen, strict=True):
        assert stage.prototype == stages[chosen.index(exemplar)].prototype
        assert all(m.channels == ALL_CHANNELS and NO_DIRECTION not in m.reference for m in stage.prototype)
    # The outer weights follow from the samples that are not candidates.
    signs = np.where(np.delete(labels, chosen), 1, -1)
    weights, before = 1 / np.where(signs > 0, (signs > 0).sum(), (signs < 0).sum()), 0
    for stage, after in zip(stages, classifier.staged_decision_function(np.delete(pictures, chosen, 0)), strict=True):
        is_right = np.sign(after - before) == signs
        beta = weights[~is_right].sum() / weights[is_right].sum()
        assert stage.vote == pytest.approx(np.log(1 / beta), abs=2e-3)
        weights, before = weights * beta**is_right, after


def test_sfec_keeps_one_edge_map_for_each_exemplar(crops):
    classifier = fitted(crops, method="sfec", exemplars=12, candidates=5, edge_reach=3, edge_turn=30)
    edges = classifier.classifier_.fixed
    assert (edges.max_distance, edges.max_angle, len(edges.maps)) == (3, 30, len(set(classifier.exemplars_)))
    _, distances = classifier._described(crops[0][classifier.exemplars_])
    first_uses = list(dict.fromkeys(classifier.exemplars_))
    assert [row[: len(first_uses)].argmin() for row in distances] == list(map(first_uses.index, classifier.exemplars_))


def test_sfec_estimates_a_wider_reach_for_objects_that_are_placed_worse():
    def reach(wobble):
        rng, pictures = np.random.default_rng(0), np.zeros((120, 40, 40), np.uint8)
        for index, picture in enumerate(pictures):
            picture[:, 20 + rng.integers(-wobble, wobble + 1) if index % 2 else rng.integers(2, 38) :] = 200
        return (
            CropClassifier(method="sfec", exemplars=2).fit(pictures, np.arange(120) % 2).classifier_.fixed.max_distance
        )

    assert reach(0) <= 2 < 6 < reach(4)


def test_a_window_meets_one_path_through_the_hierarchy(crops):
    classifier = fitted(crops, **{**QUICK, "exemplars": 14, "levels": 2})
    met = np.diff(list(classifier.staged_decision_function(crops[0])), axis=0, prepend=0) != 0
    assert len(met) == 14
    assert set(met.sum(axis=0)) == {6}
    assert met.any(axis=1).all()


def test_an_acceptable_cost_or_a_validation_curve_ends_the_model_early(crops):
    for choice in ({"acceptable_cost": 0.02}, {"validation_curve": True}):
        classifier = fitted(crops, **{**QUICK, "exemplars": 30}, **choice)
        assert len(classifier.exemplars_) < 25
        assert accuracy(classifier, crops) >= 0.9


def test_covering_candidates_include_a_rare_view(crops):
    pictures, labels = crops
    rows = np.r_[np.flatnonzero(labels < 2), np.flatnonzero(labels == 2)[:25]]
    for seed in range(3):
        classifier = CropClassifier(**{**QUICK, "exemplars": 10}, seed=seed).fit(pictures[rows], labels[rows] > 0)
        assert set(labels[rows][classifier.exemplars_]) == {1, 2}


def test_several_classes_with_names_and_each_with_an_exemplar(crops):
    pictures, names = crops[0], np.array(["nothing", "ring", "tower"])[crops[1]]
    names[names == "ring"] = "disc"
    classifier = CropClassifier(**QUICK, background="nothing").fit(pictures[:300], names[:300])
    assert classifier.classes_.tolist() == ["disc", "nothing", "tower"]
    assert classifier.decision_function(pictures).shape == (450, 3)
    assert classifier.score(pictures[300:], names[300:]) >= 0.9
    classifier.set_params(exemplars=1).fit(pictures, names)
    assert sorted(names[classifier.exemplars_]) == ["disc", "tower"]


def test_the_decision_favours_the_second_label_whichever_is_background(crops):
    pictures, is_empty = crops[0], crops[1] == 0
    classifier = CropClassifier(**QUICK, background=True).fit(pictures, is_empty)
    assert np.mean((classifier.decision_function(pictures) > 0) == is_empty) > 0.95


def test_scikit_learn_can_search_it(crops):
    classifier = CropClassifier(**QUICK)
    assert is_classifier(classifier)
    assert clone(classifier).get_params() == classifier.get_params()
    search = GridSearchCV(classifier, {"weak_per_exemplar": [1, 6]}, scoring="roc_auc", cv=2, error_score="raise")
    assert search.fit(crops[0], crops[1] > 0).best_score_ > 0.95


def test_it_is_repeatable_and_takes_grey_crops_of_any_size(crops):
    mixed = [picture[index % 3 :, :, 0] if index % 2 else picture for index, picture in enumerate(crops[0])]
    first, second = (CropClassifier(**QUICK).fit(mixed, crops[1] > 0) for _ in range(2))
    assert quantise(first.classifier_).content.tobytes() == quantise(second.classifier_).content.tobytes()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(first)).predict(mixed[:1]), [False])


@pytest.mark.parametrize("method", ["default", "mfec", "sfec", "channel-trees"])
def test_a_few_blank_crops_do_not_break_it(method):
    blank = np.zeros((6, 9, 9), np.uint8)
    classifier = CropClassifier(method=method, exemplars=3, effort=0.01).fit(blank, [0, 1] * 3)
    assert np.isfinite(classifier.decision_function(blank)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: CropClassifier(depth=3), "no parameter depth"),
        (lambda X, y: CropClassifier().predict(X), "call fit first"),
        (lambda X, y: CropClassifier().fit(X / 255, y), "crop 0: .*float64"),
        (lambda X, y: CropClassifier().fit([X[0], X[1][:0]], y[:2]), "crop 1 has no pixels"),
        (lambda X, y: CropClassifier().fit([], []), "no crops"),
        (lambda X, y: CropClassifier().fit(X, y[1:]), "one label a crop"),
        (lambda X, y: CropClassifier().fit(X, y * 0), "two labels or more"),
        (lambda X, y: CropClassifier(background=7).fit(X, y), "label 7"),
        (lambda X, y: CropClassifier(boosting="gentle").fit(X, y), "one of discrete, real, logit"),
    ],
)
def test_mistakes_are_explained(crops, call, message):
    with pytest.raises(ExdetError, match=message):
        call(*crops)
