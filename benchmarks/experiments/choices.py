"""One change at a time to a small MFEC, on validation crops."""

import numpy as np
from common import print_table

from exdet_trainer import CropClassifier
from experiments.paper import error_rates, spread

SAMPLES = (800, 800)
BASE = {"method": "mfec", "exemplars": 15, "weak_per_exemplar": 10, "candidates": 30}
OUTER = {"inner_weights": "outer", "tried": 3}
CHANGES = {
    "none": {},
    "covering candidates": {"selection": "covering"},
    "hierarchy of two levels": {"levels": 2},
    "FloatBoost, inner loop": {"floating": "inner"},
    "FloatBoost, outer loop": {"floating": "outer"},
    "inner loop from the outer weights": OUTER,
    "that, with RealBoost": {**OUTER, "boosting": "real"},
    "that, with LogitBoost": {**OUTER, "boosting": "logit"},
    "that, with LogitBoost on pooled channels": {**OUTER, "boosting": "logit", "features": "channels"},
}
LONG = 40  # exemplars, in the plain run against which FloatBoost's savings are read


def compare(fitted_pool, held_pool, seeds):
    def curves(**change):
        """(seeds, exemplars): the mean of the two error rates."""
        found = []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            classifier = CropClassifier(**BASE | change, seed=seed).fit(*fitted_pool.draw(SAMPLES, rng))
            crops, labels = held_pool.draw(SAMPLES, rng)
            found.append([np.mean(error_rates(each, labels)) for each in classifier.staged_decision_function(crops)])
        return np.array(found)

    plain = curves(exemplars=LONG).mean(axis=0)

    def row(name, change):
        errors = curves(**change)[:, -1]
        as_good = np.flatnonzero(plain <= errors.mean() + 1e-9)
        stumps = BASE["weak_per_exemplar"]
        return name, spread(errors), stumps * (int(as_good[0]) + 1) if len(as_good) else f"over {stumps * LONG}"

    headings = ["change to 15 exemplars of 10 stumps", "error", "stumps with which the unchanged one is as good"]
    print_table("choices", headings, (row(*each) for each in CHANGES.items()))
