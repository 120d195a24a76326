"""Whole detectors by several methods, all behind one focus of attention."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from common import PROTOCOLS

from exdet.detector import Detector
from exdet_export.quantise import quantise
from exdet_trainer import Settings
from exdet_trainer.cascade.proposer import CascadeProposer
from exdet_trainer.data import load_dataset, split_validation
from exdet_trainer.design.shapes import design_for
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.pipeline.calibration import calibrated
from exdet_trainer.pipeline.run import Run
from exdet_trainer.progress import Progress


class Subject:
    """One data set. The focus of attention and the descriptor are learned once, as `exdet train` learns them."""

    def __init__(self, data, name, map_):
        self.folder, self.name, self.protocol, self._map = data / name, name, PROTOCOLS[name], map_
        self.train, self.test = (load_dataset(self.folder / f"{part}.json") for part in ("train", "test"))
        self._photos, self._held_out = split_validation(self.train, Settings().validation, 0)

    def _run(self, **choices):
        photos, symmetry = (self._photos, self._held_out), Symmetry(mirror=True, turn=False)
        design, settings = design_for(self._photos, self.protocol.min_size), Settings(**choices)
        proposer, progress = CascadeProposer(design, settings), Progress(shown=False)
        return Run(*photos, self.train.class_names, design, symmetry, proposer, settings, self._map, progress)

    @cached_property
    def _focused(self):
        run = self._run()
        run.learn_round()
        return run

    @cached_property
    def _described(self):
        run = self._run()
        run.restore(self._focused.state())
        while run.has_rounds_left:
            run.learn_round()
        return run

    def focus_alone(self):
        """As lenient as in mining."""
        proposer = self._focused.proposer
        return replace(
            self._focused.classifier,
            proposer=proposer.model.scaled(proposer.shrink(self._photos[0])),
            rescore_from=np.inf,
        )

    def classifier(self, **choices):
        run = self._run(**choices)
        run.restore((self._described if run.settings.learns_descriptor else self._focused).state())
        return run.finish()

    @cached_property
    def default(self):
        return calibrated(self.classifier(), self._held_out, np.empty(0))


def detector_of(classifier):
    return Detector(quantise(classifier))
