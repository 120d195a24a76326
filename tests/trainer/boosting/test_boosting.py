"""The mathematics of the boosting loop."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier

from exdet_trainer.boosting.loop import Task, boost, total_outputs
from exdet_trainer.boosting.refit import refitted
from exdet_trainer.boosting.table import Table
from exdet_trainer.boosting.trees import WEAK_LEARNERS
from exdet_trainer.boosting.variants import DiscreteAdaBoost, LogitBoost, RealBoost


def learner(values, weak="stump"):
    table, features = Table.of_bins(np.array(values).reshape(len(values), -1).T)
    return partial(WEAK_LEARNERS[weak], table=table, features=features)


def even_task(labels, variant):
    labels = np.array(labels, np.float32)[:, None]
    return Task(labels, np.full_like(labels, 1 / len(labels)), np.zeros_like(labels), variant)


def noisy_disc(count=300):
    rng = np.random.default_rng(0)
    values = rng.integers(60, size=(count, 3))
    return values, np.where(np.hypot(*(values[:, :2] - 30).T) + rng.normal(0, 3, count) < 22, 1, -1)


def test_the_weights_of_a_worked_example():
    # The best stump calls all from 2 up background, and is wrong on sample 4 alone: error 1/6, so beta is 1/5.
    task, learn = even_task([1, 1, -1, -1, 1, -1], DiscreteAdaBoost()), learner([0, 1, 2, 3, 4, 5])
    first, second = boost(task, learn, 2)
    np.testing.assert_allclose(first.outputs[:, 0], np.log(5) * np.array([1, 1, -1, -1, -1, -1]), rtol=1e-5)
    task = task.plus(first.outputs)
    np.testing.assert_allclose(task.terms()[:, 1, 0], [0.1, 0.1, 0.1, 0.1, 0.5, 0.1], rtol=1e-5)
    # The next calls only sample 5 background, and is wrong on 2 and 3: error 2/10, so beta is 1/4.
    np.testing.assert_allclose(second.outputs[:, 0], np.log(4) * np.array([1, 1, 1, 1, 1, -1]), rtol=1e-5)
    np.testing.assert_allclose(task.plus(second.outputs).terms()[:, 1, 0], np.array([1, 1, 4, 4, 5, 1]) / 16, rtol=1e-5)


def test_objects_and_background_start_with_half_of_the_weight_each():
    task = Task.balanced(np.array([[1], [-1], [-1], [-1], [-1]]), DiscreteAdaBoost())
    assert task.weights[:, 0].tolist() == [1 / 2, 1 / 8, 1 / 8, 1 / 8, 1 / 8]


def test_training_error_stays_under_its_bound():
    values, labels = noisy_disc()
    task, bound = even_task(labels, DiscreteAdaBoost()), 1
    for stump in boost(task, learner(values), 40):
        error = task.terms()[:, 1, 0] @ (np.sign(stump.outputs[:, 0]) != labels)
        bound *= 2 * np.sqrt(error * (1 - error))
        task = task.plus(stump.outputs)
        assert np.mean(np.sign(task.scores[:, 0]) != labels) <= bound
        assert task.loss() == pytest.approx(bound, rel=1e-4)
    assert bound < 0.5


class LeastErrorStump(ClassifierMixin, BaseEstimator):
    """scikit-learn's own stumps minimise impurity, and AdaBoost's minimise the error."""

    def fit(self, values, labels, sample_weight):
        self.classes_ = np.array([-1, 1])
        agreement = np.einsum("s,sft->ft", sample_weight * labels, np.where(values[..., None] > np.arange(64), 1, -1))
        self.feature_, self.split_ = np.unravel_index(np.abs(agreement).argmax(), agreement.shape)
        self.sign_ = int(np.sign(agreement[self.feature_, self.split_]))
        return self

    def predict(self, values):
        return np.where(values[:, self.feature_] > self.split_, self.sign_, -self.sign_)


def test_discrete_adaboost_is_scikit_learns():
    values, labels = noisy_disc()
    weights = np.random.default_rng(1).dirichlet(np.full(len(labels), 5))  # equal ones would leave ties
    theirs = AdaBoostClassifier(LeastErrorStump(), n_estimators=25).fit(values, labels, weights)
    column = labels[:, None].astype(np.float32)
    task = Task(column, weights[:, None].astype(np.float32), np.zeros_like(column), DiscreteAdaBoost())
    ours = boost(task, learner(values), 25)
    for stump, their_stump, strength in zip(ours, theirs.estimators_, theirs.estimator_weights_, strict=True):
        np.testing.assert_allclose(stump.outputs[:, 0], strength * their_stump.predict(values), rtol=1e-3)
    np.testing.assert_array_equal(np.sign(total_outputs(ours)[:, 0]), theirs.predict(values))


def test_realboost_tables_hold_log_likelihood_ratios():
    values, objects = np.repeat(np.arange(8), 10), np.array([1, 3, 9, 5, 2, 8, 6, 4])
    labels = np.where(np.arange(10) < objects[:, None], 1, -1).ravel()
    (table,) = boost(Task.balanced(labels[:, None], RealBoost(damping=1e-9)), learner(values, "table"), 1)
    edges = np.sort(table.splits)
    histograms = [np.bincount(np.searchsorted(edges, values[labels == kind]), minlength=8) for kind in (1, -1)]
    used = histograms[0] > 0
    assert used.sum() >= 6
    ratios = (histograms[0][used] / histograms[0].sum()) / (histograms[1][used] / histograms[1].sum())
    np.testing.assert_allclose(table.leaves[used, 0], np.log(ratios), atol=1e-4)


@pytest.mark.parametrize("variant", [RealBoost(), LogitBoost()])
def test_tree_leaves_come_to_hold_probabilities(variant):
    corners, chances = np.array([[0, 0], [0, 9], [9, 0], [9, 9]]), np.array([0.1, 0.8, 0.6, 0.3])
    labels = np.where(np.arange(10) < 10 * chances[:, None] - 0.5, 1, -1).ravel()
    trees = boost(even_task(labels, variant), learner(corners.repeat(10, axis=0), "tree"), 4)
    np.testing.assert_allclose(1 / (1 + np.exp(-total_outputs(trees)[::10, 0])), chances, atol=0.005)


def test_the_cost_weighs_misses_against_false_alarms():
    task = even_task([1, 1, -1, -1, -1, -1], LogitBoost()).plus(np.array([[1], [-1], [1], [-1], [-1], [-1]]))
    assert task.cost(0.8) == pytest.approx(0.8 / 2 + 0.2 / 4)


def test_boosting_stops_as_soon_as_the_cost_is_acceptable():
    values, labels = noisy_disc()
    task = even_task(labels, RealBoost())
    stumps = boost(task, learner(values), 100, acceptable_cost=0.08)
    assert task.plus(total_outputs(stumps)).cost(0.5) < 0.08 <= task.plus(total_outputs(stumps[:-1])).cost(0.5)


@dataclass(eq=False)
class Named:
    feature: int
    outputs: np.ndarray


def test_floatboost_removes_a_classifier_that_later_ones_make_needless():
    # An object is 1 and 2 together. Feature 0 is a poor copy of the label, but the best one alone.
    kinds = np.array([[1, 1, 1], [0, 1, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1], [1, 0, 1]])
    values = kinds.repeat([32, 8, 18, 2, 18, 2], axis=0)
    task, relearned = even_task(2 * (values[:, 1] & values[:, 2]) - 1, RealBoost()), []

    def fit(task, feature):
        return Named(feature, learner(values[:, feature])(task).outputs)

    def learn(task):
        return min((fit(task, feature) for feature in range(3)), key=lambda each: task.plus(each.outputs).loss())

    def relearn(task, member):
        relearned.append(member.feature)
        return fit(task, member.feature)

    plain = boost(task, learn, 9, acceptable_cost=1e-6)
    floated = boost(task, learn, 9, acceptable_cost=1e-6, relearn=relearn)
    assert [member.feature for member in plain] == [0, 1, 2]
    assert [member.feature for member in floated] == relearned == [1, 2]
    assert task.plus(total_outputs(floated)).cost(0.5) == 0


def test_refitting_finds_the_leaves_that_made_the_labels():
    rng = np.random.default_rng(0)
    reached, true = rng.integers(4, size=(2, 2000)), np.c_[rng.normal(size=(2, 3)), np.zeros(2)]  # leaf 3: not met
    task = even_task(np.tanh((true[0, reached[0]] + true[1, reached[1]]) / 2), LogitBoost(damping=1e-6))
    leaves = [np.zeros((3, 1), np.float32)] * 2
    for _ in range(6):
        leaves = refitted(task, leaves, reached)
    np.testing.assert_allclose(np.array(leaves)[..., 0], true[:, :3], atol=0.01)
