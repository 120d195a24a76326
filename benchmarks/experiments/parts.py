"""What each part of a model adds: the proposer and its pretraining, the descriptor's head, the exemplar stages."""

from dataclasses import replace

import numpy as np

from exdet import Detector
from exdet.abi import Step
from exdet.detector import as_detections
from exdet.frames import as_frame
from exdet.layout import EVEN_ODDS, KNOTS, LOG_ODDS_UNITS, SCORE_LIMIT, SCORE_UNITS
from exdet.scanner import Scanner
from exdet.workspace import Workspace, edges_of
from exdet_export.quantise import quantise
from exdet_trainer import Settings
from exdet_trainer.data import split_validation
from exdet_trainer.evaluation import evaluate
from exdet_trainer.mining.inspector import descriptors_in
from exdet_trainer.pipeline.training import plan_runs
from exdet_trainer.progress import Progress
from exdet_trainer.workers import workers

PARTS = (
    "stump cascade, exemplar stages",
    "learned channels from nothing, exemplar stages",
    "learned channels from the base, alone",
    "the same, with the descriptor's head",
    "the same, with exemplar stages in its place",
    "the same, scoring promising boxes twice (the default)",
)


def ablated(train, test):
    """An evaluation for each of PARTS."""

    def measured(detect):
        return evaluate(test.photos, [detect(photo.read()) for photo in test.photos], train.class_names)

    def plainly(classifier):
        detector = Detector(quantise(classifier))
        return measured(lambda frame: detector(frame, threshold=0))

    yield plainly(_finished(train, proposer="cascade")[1])
    yield plainly(_finished(train, proposer="channels", pretrained=False)[1])
    run, classifier = _finished(train, proposer="channels")
    yield plainly(replace(classifier, stages=[], box_regression=None, rescore_from=np.inf))
    # Neither scores twice, so that the head can be put in the stages' place between two steps of the runtime.
    once = replace(classifier, rescore_from=np.inf)
    bare = quantise(replace(once, stages=[]))
    yield measured(lambda frame: _by_head(run, bare, frame))
    yield plainly(once)
    yield plainly(classifier)


def _finished(train, **choices):
    settings = Settings(**choices)
    with workers() as map_:
        split = split_validation(train, settings.validation, settings.seed)
        (run,) = plan_runs(train, *split, settings, settings.proposer, map_, Progress(shown=False))
        while run.has_rounds_left:
            run.learn_round()
        return run, run.finish()


def _by_head(run, model, frame):
    scanner = Scanner()
    scanner.begin(model, as_frame(frame, "bgr"), threshold=0)
    scanner.work(Step.EXEMPLARS)
    workspace = Workspace(scanner.space)
    proposals, judged = workspace.proposals, workspace.judged
    priors = workspace.space[proposals["classes_at"][:, None] + np.arange(len(model.class_names))]
    scores = run.proposer.judging.weight * run.learner.logits(descriptors_in(workspace, model, edges_of(proposals)))
    scores += run.proposer.model.weight * (priors.astype(int) - EVEN_ODDS) / LOG_ODDS_UNITS
    judged["class_id"], judged["score"] = scores.argmax(axis=1), SCORE_UNITS * scores.max(axis=1)
    judged["confidence"] = np.interp(
        judged["score"], np.linspace(-SCORE_LIMIT, SCORE_LIMIT, KNOTS), model["confidence"]
    )
    scanner.work()
    return as_detections(scanner.boxes(), model.class_names)
