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
from exdet_trainer.channels.proposer import ChannelProposer
from exdet_trainer.channels.sources import Sources
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import design_for
from exdet_trainer.network.optimiser import rate_factors
from exdet_trainer.options.settings import Settings
from exdet_trainer.pipeline.choice import symmetry_for

WARM_UP = 5  # steps
LATER_RATE = 0.6  # the share of the full rate from which a round falls, once there is something to keep
PROPOSALS = 64


class Learner(ChannelProposer):
    """Its classes, resolution and augmentations are fixed. For others, make a new one from the `earlier`."""

    def __init__(self, photos: Sequence[Photo], class_names: Sequence[str], earlier: "Learner | None", map_: Map):
        settings = Settings()
        super().__init__(photos, len(class_names), design_for(photos), symmetry_for(photos, settings, map_), settings)
        self.class_names, self.resolution, optimiser = (
            list(class_names),
            self._framing.resolution,
            self._fitter.optimiser,
        )
        # The head has outputs to spare, so most new classes leave its shape as it is.
        if earlier and earlier._fitter.optimiser.means.shape == optimiser.means.shape:
            optimiser.restore(earlier._fitter.optimiser.state())

    def learn(self, photos: Sequence[Photo], views: int, rng: np.random.Generator, map_: Map) -> Detector:
        """From so many augmented views. A photo that is listed twice is drawn twice as often."""
        fitter, framing, design = self._fitter, self._framing, self._design
        sources, steps = Sources(photos, framing).draw(rng, map_), views // fitter.recipe.batch
        rate = LATER_RATE if fitter.optimiser.steps else 1
        fitter.fit(sources, rate * rate_factors(np.arange(steps), steps, WARM_UP), rng, map_)
        self._use(fitter.ranges(sources, rng))
        channels = replace(
            self.model,
            shrink=framing.photo_side / framing.resolution,
            min_size=max(round(framing.min_size), 1),
            frame_side=round(framing.photo_side),
            proposals=PROPOSALS,
            weight=1,  # with no exemplar stages, the score is then the head's own
        )
        classifier = Classifier(
            self.class_names, channels, design.patch, nms_iou=design.nms_iou, nms_containment=design.nms_containment
        )
        return Detector(quantise(classifier))
