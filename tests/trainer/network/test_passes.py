import numpy as np
import pytest

from exdet_trainer.network.optimiser import Optimiser, rate_factors
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.statistics import measure
from exdet_trainer.network.tensors import Tensors
from trainer.network.naive import LAYERS, forward, random_network


def ready(rng, frozen=0):
    parameters = Parameters(random_network(rng))
    tensors = Tensors(parameters, 2, 14, 19, frozen)
    tensors.values[0][:] = rng.normal(size=tensors.values[0].shape)
    tensors.forward()
    return parameters, tensors


def test_every_tensor_matches_the_naive_one():
    parameters, tensors = ready(np.random.default_rng(0))
    for ours, expected in zip(tensors.values, forward(parameters.network, tensors.values[0]), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("frozen", [0, 3])
def test_the_gradients_match_small_changes(frozen):
    rng = np.random.default_rng(1)
    parameters, tensors = ready(rng, frozen)
    pull, gradients = rng.normal(size=tensors.values[-1].shape), parameters.zeros()
    for _ in range(2):  # a pass leaves nothing behind for the next
        tensors.gradients[-1][:] = pull
        tensors.backward(gradients)

    def loss(flat):
        return (forward(parameters.viewed(flat), tensors.values[0])[-1] * pull).sum()

    flat = parameters.flat.astype(float)
    assert not gradients[: parameters.offsets[2 * frozen]].any()
    for index in range(2 * frozen, 2 * len(LAYERS)):
        step = np.zeros(len(flat))
        parameters.parts(step)[index][:] = 1e-7 * rng.normal(size=parameters.parts(step)[index].shape)
        assert gradients @ step / 2 == pytest.approx(loss(flat + step) - loss(flat), rel=2e-3)


def test_the_optimiser_learns_another_networks_outputs():
    rng = np.random.default_rng(2)
    parameters, tensors = ready(rng)
    wanted = forward(random_network(rng), tensors.values[0])[-1]
    optimiser = Optimiser(parameters, [0.03] * len(LAYERS), outputs=[len(LAYERS) - 1])
    optimiser.adjust(measure(parameters.network, [tensors], rng))
    first = np.mean((tensors.values[-1] - wanted) ** 2)
    for factor in rate_factors(np.arange(80), 80, warm_up=5):
        tensors.gradients[-1][:] = tensors.values[-1] - wanted
        tensors.backward(gradients := parameters.zeros())
        optimiser.step(gradients, factor)
        tensors.forward()
    assert np.mean((tensors.values[-1] - wanted) ** 2) < 0.2 * first
