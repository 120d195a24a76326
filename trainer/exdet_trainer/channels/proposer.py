"""The learned channels as a `Proposer`: fine-tune the base, a round at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from exdet.abi import Step
from exdet.layout import LOG_ODDS_UNITS
from exdet.workspace import edges_of
from exdet_export.channels import LEVELS, LearnedChannels, head_range
from exdet_export.classifier import Classifier
from exdet_export.layers import CalibratedNetwork, Range
from exdet_export.quantise import quantise
from exdet_trainer.augment.stream import ImageStream
from exdet_trainer.channels.base import Base
from exdet_trainer.channels.fitting import Fitter, Recipe
from exdet_trainer.channels.framing import Framing
from exdet_trainer.channels.mosaics import Variation
from exdet_trainer.channels.sources import Sources
from exdet_trainer.channels.start import at_random, from_base
from exdet_trainer.data import Photo
from exdet_trainer.design.shapes import Design
from exdet_trainer.design.symmetry import Symmetry
from exdet_trainer.mining.inspector import run_until
from exdet_trainer.mining.pool import SamplePool
from exdet_trainer.mining.proposer import Proposals
from exdet_trainer.network.optimiser import Optimiser, rate_factors
from exdet_trainer.network.parameters import Parameters
from exdet_trainer.options.settings import Settings

PICTURES = 9600  # at effort 1
VIEWS_PER_PHOTO = 160  # few photos are learned by heart long before that
LEAST_PICTURES, ROUND_PICTURES = 240, 1600
BATCH, SIDE = 8, 256
FROZEN = 3  # the first layers' edges and colours suit any photos, and cost the most to train
WARM_UP = 20  # steps
RATE, HEAD_RATE = 0.003, 0.012
MINING_PROPOSALS, MINING_FROM = 48, -7.0
PROPOSALS, PROPOSE_FROM, CROWD_FROM = 16, -4.5, -2.0
WEIGHT, PROPOSAL_IOU = 2.0, 0.65
MINING_ZOOM = 2  # patches are cut from images with up to this many times the input's resolution
SECONDS_PER_PICTURE = 5e-3


class ChannelProposer:
    tiles_crops = False

    def __init__(
        self, photos: Sequence[Photo], classes: int, design: Design, symmetry: Symmetry, settings: Settings
    ) -> None:
        self._framing = framing = Framing.of(photos, settings.resolution, settings.min_size)
        self._design, self._classes, self._sources = design, classes, Sources(photos, framing)
        self._mining_zoom = min(max(framing.photo_side / framing.resolution, 1), MINING_ZOOM)
        base, self._is_pretrained = Base.load(), settings.pretrained is not False
        self.base_terms = base.terms if self._is_pretrained else ""
        network = from_base(base, [len(base.class_names)] * classes)
        if not self._is_pretrained:
            network = at_random(network, 0, np.random.default_rng(settings.seed))
        count, frozen = len(network.layers), FROZEN * self._is_pretrained
        rates = [0] * frozen + [RATE] * (count - frozen - LEVELS) + [HEAD_RATE] * LEVELS
        optimiser = Optimiser(Parameters(network), rates, range(count - LEVELS, count))
        variation = Variation(symmetry.mirror, symmetry.turn)
        side = min(SIDE, 32 * round(framing.resolution / 32))
        self._fitter = Fitter(optimiser, classes, Recipe(side, BATCH, frozen, variation))
        pictures = max(settings.effort * min(PICTURES, VIEWS_PER_PHOTO * len(photos)), LEAST_PICTURES)
        self.rounds, self.rounds_done = max(round(pictures / ROUND_PICTURES), 1), 0
        self._steps = max(round(pictures * (SIDE / side) ** 2 / self.rounds / BATCH), 1)
        self.is_usable = False

    def shrink(self, photo: Photo) -> float:
        return 1 / (self._mining_zoom * self._framing.zoom(photo))

    def summary(self) -> str:
        framing, start = self._framing, "from the base" if self._is_pretrained else "from nothing"
        return f"learned channels {start}, at resolution {framing.resolution:.0f}, from {framing.min_size:.0f} px tall"

    def round_seconds(self, epoch_area: float) -> float:
        return self._steps * self._step_seconds

    @property
    def _step_seconds(self) -> float:
        return SECONDS_PER_PICTURE * BATCH * (self._fitter.recipe.side / SIDE) ** 2

    def learn_round(self, stream: ImageStream, rng: np.random.Generator) -> None:
        sources, steps = self._sources.draw(rng, stream.map_), self.rounds_done * self._steps + np.arange(self._steps)
        factors = rate_factors(steps, self.rounds * self._steps, min(WARM_UP, self._steps // 4 + 1))
        self._fitter.fit(sources, factors, rng, stream.map_, lambda: stream.progress.advance(self._step_seconds))
        self._use(self._fitter.ranges(sources, rng))
        self.rounds_done += 1
        if self.rounds_done == self.rounds:
            self._sources.forget()

    def _use(self, ranges: list[Range]) -> None:
        parameters, framing = self._fitter.optimiser.parameters, self._framing
        ranges = [*ranges[:-LEVELS], *(head_range(own.mean) for own in ranges[-LEVELS:])]
        self.model = LearnedChannels(
            CalibratedNetwork(parameters.viewed(parameters.flat.copy()), ranges),
            shrink=self._mining_zoom,
            min_size=max(round(framing.min_size * self._mining_zoom * framing.resolution / framing.photo_side), 1),
            proposals=MINING_PROPOSALS,
            propose_from=MINING_FROM,
            crowd_from=CROWD_FROM,
            weight=WEIGHT,
            iou=PROPOSAL_IOU,
        )
        self._runnable = quantise(Classifier([""] * self._classes, self.model, self._design.patch))
        self.is_usable = True

    def propose(self, pixels: np.ndarray) -> Proposals:
        workspace = run_until(Step.CANDIDATES, self._runnable, pixels)
        found = workspace.proposals
        log_odds, cells = found["score"] / LOG_ODDS_UNITS, int(workspace.plan["peaks"])
        return Proposals(edges_of(found), log_odds, workspace.pyramid.copy(), cells)

    def finished(
        self, stream: ImageStream, mined: SamplePool, held_out: SamplePool, rng: np.random.Generator
    ) -> LearnedChannels:
        framing = self._framing
        return replace(
            self.model,
            shrink=framing.photo_side / framing.resolution,
            min_size=max(round(framing.min_size), 1),
            frame_side=round(framing.photo_side) * framing.follows_frame,
            proposals=PROPOSALS,
            propose_from=PROPOSE_FROM,
        )

    def state(self) -> dict[str, np.ndarray]:
        ranges = np.hstack([[own.low, own.high, own.mean] for own in self.model.network.outputs])
        arrays = {**self._fitter.optimiser.state(), "ranges": ranges}
        return {f"channel_{name}": array for name, array in arrays.items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        optimiser = self._fitter.optimiser
        optimiser.restore({name: state[f"channel_{name}"] for name in optimiser.state()})
        ends = np.cumsum([layer.outputs for layer in optimiser.parameters.layers[:-1]])
        self._use([Range(*own) for own in np.hsplit(state["channel_ranges"], ends)])
        self.rounds_done = optimiser.steps // self._steps
