import numpy as np

from exdet_export.network import Layer, Network
from exdet_trainer.network.optimiser import Optimiser
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.network.statistics import measure
from exdet_trainer.network.tensors import Tensors


def measured():
    """Of a layer on noise that lies far from zero, and that noise."""
    rng = np.random.default_rng(0)
    parameters = Parameters(Network((Layer(0, 16),), [rng.normal(0, 1, (6, 16))], [np.zeros(16)]))
    tensors, inputs = Tensors(parameters, 1, 8, 8), 100 + rng.normal(0, 1, (5, 8, 8, 6)) @ rng.normal(0, 1, (6, 6))

    def passes():
        for tensors.values[0][0] in inputs:
            yield tensors

    return parameters, measure(parameters.network, passes(), rng), inputs.reshape(-1, 6)


def test_the_moments_are_numpys():
    _, (seen,), inputs = measured()
    np.testing.assert_allclose(seen.centre.ravel(), inputs.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(seen.covariance[0], np.cov(inputs.T, bias=True), atol=1e-3)


def test_a_vanishing_gradient_leaves_the_weights_finite():
    parameters, statistics, _ = measured()
    optimiser = Optimiser(parameters, [0.01], ())
    optimiser.adjust(statistics)
    for size in 10.0 ** -np.arange(30, 5, -1):
        optimiser.step(np.float32(size * np.random.default_rng(0).normal(0, 1, len(parameters.flat))), 1)
    assert np.isfinite(parameters.flat).all()
