"""The model behind the proposals: learned channels alone, which go on from their last weights as labels arrive.

All that labelling knows of the learned channels is here.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exdet.detector import Detector
from exdet.parallel import Map
from exdet_export.classifier import Classifier
from exdet_export.quantise import quantise
from exdet_trainer.channels.framing import Framing
from exdet_trainer.channels.mosaics import Variation
from exdet_trainer.channels.sources import Sources
from exdet_trainer.channels.start import head_outputs_for
from exdet_trainer.channels.tuning import BATCH, Tuner
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import design_for
from exdet_trainer.network.optimiser import rate_factors
from exdet_trainer.options.settings import Settings
from exdet_trainer.pipeline.choice import symmetry_for

WARM_UP = 5  # steps
LATER_RATE = 0.6  # the share of the full rate from which a round falls, once there is something to keep


class Learner:
    """Its classes, resolution and augmentations are fixed. For others, make a new one from the `earlier`."""

    def __init__(self, photos: Sequence[Photo], class_names: Sequence[str], earlier: "Learner | None", map_: Map):
        self.class_names, self._design = list(class_names), design_for(photos)
        self._framing = Framing.of(photos, None, None)
        self.resolution = self._framing.resolution
        symmetry = symmetry_for(photos, Settings(), map_)
        self._tuner: Tuner = Tuner(len(class_names), self._framing, Variation(symmetry.mirror, symmetry.turn), True)
        # The head has outputs to spare, so most new classes leave its shape as it is.
        if earlier and head_outputs_for(len(earlier.class_names)) == head_outputs_for(len(class_names)):
            self._tuner.restore(earlier._tuner.state())

    def learn(self, photos: Sequence[Photo], views: int, rng: np.random.Generator, map_: Map) -> Detector:
        """From so many augmented views. A photo that is listed twice is drawn twice as often."""
        design, steps = self._design, views // BATCH
        factors = (LATER_RATE if self._tuner.steps else 1) * rate_factors(np.arange(steps), steps, WARM_UP)
        self._tuner.learn(Sources(photos, self._framing).draw(rng, map_), factors, rng, map_)
        channels = replace(self._tuner.channels, weight=1, stage_limit=0)  # the score is then the head's own
        classifier = Classifier(
            self.class_names, channels, design.patch, nms_iou=design.nms_iou, nms_containment=design.nms_containment
        )
        return Detector(quantise(classifier))
