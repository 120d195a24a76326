"""Whole detectors by several methods, all behind one focus of attention."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from common import PROTOCOLS

from exdet.detector import Detector
from exdet_export.quantise import quantise
from exdet_trainer import Settings
from exdet_trainer.data import load_dataset, split_validation
from exdet_trainer.design import design_for
from exdet_trainer.progress import Progress
from exdet_trainer.run import Run
from exdet_trainer.symmetry import Symmetry
from exdet_trainer.tuning import calibrated


class Subject:
    """One data set. The focus of attention and the descriptor are learned once, as `exdet train` learns them."""

    def __init__(self, data, name, map_):
        self.folder, self.name, self.protocol, self._map = data / name, name, PROTOCOLS[name], map_
        self.train, self.test = (load_dataset(self.folder / f"{part}.json") for part in ("train", "test"))
        self._photos, self._held_out = split_validation(self.train, Settings().validation, 0)

    def _run(self, **choices):
        photos, symmetry = (self._photos, self._held_out), Symmetry(mirror=True, turn=False)
        design, settings = design_for(self._photos, self.protocol.min_size), Settings(**choices)
        return Run(*photos, self.train.class_names, design, symmetry, settings, self._map, Progress(shown=False))

    @cached_property
    def _focused(self):
        run = self._run()
        run.learn_focus()
        return run

    @cached_property
    def _described(self):
        run = self._run()
        run.classifier = self._focused.classifier
        while run.rounds_done < run.rounds:
            run.learn_descriptor()
        return run

    def focus_alone(self):
        """With its floor as low as in mining."""
        return self._focused.in_photo_pixels(replace(self._focused.classifier, second_look=np.inf))

    def classifier(self, **choices):
        run = self._run(**choices)
        run.classifier = replace(run.classifier, cascades=self._focused.classifier.cascades)
        if run.settings.learns_descriptor:
            run.classifier, run.learner = self._described.classifier, self._described.learner
        run.set_floors(run.learn_exemplars())
        return run.in_photo_pixels(run.classifier)

    @cached_property
    def default(self):
        return calibrated(self.classifier(), self._held_out)


def detector_of(classifier):
    return Detector(quantise(classifier))
