"""Fine-tune the base on a user's photos."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from exdet.parallel import Map
from exdet_export.channels import LEVELS, LearnedChannels, head_range
from exdet_export.layers import CalibratedNetwork, Range
from exdet_export.network import strides
from exdet_trainer.channels.base import Base
from exdet_trainer.channels.fitting import Fitter, Recipe
from exdet_trainer.channels.framing import Framing
from exdet_trainer.channels.mosaics import Source, Variation
from exdet_trainer.channels.start import at_random, from_base, likeness, mixtures_of
from exdet_trainer.network.optimiser import Optimiser
from exdet_trainer.network.parameters import Parameters

BATCH, SIDE = 8, 256
FROZEN = 2  # the first layers' edges and colours suit any photos, and cost the most to train
LARGE_SIZE = 56  # for objects this large, so do all the layers that the general background has been through
FAINTLY_LIKE = 0.025  # a likeness
HELD_OUT_SCENES = 5  # one in so many
TRUNK_RATE, NECK_RATE, HEAD_RATE = 0.0018, 0.004, 0.012  # a faster trunk forgets what the base knows
UNTAUGHT_RATE = 0.01  # of all hidden layers, with no base
PROPOSALS, PROPOSE_FROM, CROWD_FROM = 80, -7.0, -2.0  # as in `LearnedChannels`, like the next three
WEIGHT, STAGE_LIMIT, PROPOSAL_IOU = 1.3, 2.0, 0.55


class Tuner:
    channels: LearnedChannels  # as they were after the last `learn`, in the photos' pixels

    def __init__(
        self, classes: int, framing: Framing, variation: Variation, is_pretrained: bool, batch: int = BATCH
    ) -> None:
        self._classes, self._framing, self._is_pretrained, self._base = classes, framing, is_pretrained, Base.load()
        self.side, self.base_terms = min(SIDE, 32 * round(framing.resolution / 32)), self._base.terms * is_pretrained
        frozen = self._base.background.depth if framing.median_size >= LARGE_SIZE else FROZEN
        self._recipe = Recipe(self.side, batch, frozen * is_pretrained, variation)
        self._fitter: Fitter | None = None
        self._held_out = self._base.background[:0]

    @property
    def steps(self) -> int:
        return self._fitter.optimiser.steps if self._fitter else 0

    def learn(
        self,
        sources: Sequence[Source],
        factors: np.ndarray,
        rng: np.random.Generator,
        map_: Map,
        tick: Callable[[], object] = lambda: None,
    ) -> None:
        """One step for each learning-rate factor."""
        fitter = self._fitter or self._start(likeness(self._base, sources, self._classes, self.side, rng), rng)
        fitter.fit(sources, factors, rng, map_, tick)
        self._keep(fitter.optimiser.parameters, fitter.ranges(sources, rng))

    def background_scores(self) -> np.ndarray:
        """After `learn`, the channels' part of the highest score in each scene that they have not learned from."""
        assert self._fitter
        return WEIGHT * self._fitter.highest_log_odds(self._held_out)

    def state(self) -> dict[str, np.ndarray]:
        """After `learn`, all that `restore` needs."""
        assert self._fitter
        ranges = np.hstack([[own.low, own.high, own.mean] for own in self.channels.network.outputs])
        return {**self._fitter.optimiser.state(), "ranges": ranges, "likenesses": self._likenesses}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        optimiser = self._start(state["likenesses"], np.random.default_rng(0)).optimiser
        optimiser.restore(state)
        ends = np.cumsum([layer.outputs for layer in optimiser.parameters.layers[:-1]])
        self._keep(optimiser.parameters, [Range(*own) for own in np.hsplit(state["ranges"], ends)])

    def _start(self, likenesses: np.ndarray, rng: np.random.Generator) -> Fitter:
        self._likenesses, network = likenesses, from_base(self._base, mixtures_of(likenesses))
        rates, background = np.full(len(network.layers), UNTAUGHT_RATE), None
        if self._is_pretrained:
            steps = strides(network.layers)[1:]
            is_neck = steps < np.maximum.accumulate(steps)  # from where it turns back to finer levels
            rates = np.where(np.logical_or.accumulate(is_neck), NECK_RATE, TRUNK_RATE)
            # Scenes with things like the user's may hold the very objects, which must not be learned as background.
            background = self._base.background.without(likenesses[:, :-1].max(axis=0) > FAINTLY_LIKE)
            split = len(background) // HELD_OUT_SCENES
            self._held_out, background = background[:split], background[split:]
        else:
            network = at_random(network, 0, rng)
        rates[: self._recipe.frozen], rates[-LEVELS:] = 0, HEAD_RATE
        optimiser = Optimiser(Parameters(network), rates.tolist(), range(len(rates) - LEVELS, len(rates)))
        self._fitter = Fitter(optimiser, self._classes, self._recipe, background)
        return self._fitter

    def _keep(self, parameters: Parameters, ranges: list[Range]) -> None:
        framing, ranges = self._framing, [*ranges[:-LEVELS], *(head_range(own.mean) for own in ranges[-LEVELS:])]
        self.channels = LearnedChannels(
            CalibratedNetwork(parameters.viewed(parameters.flat.copy()), ranges),
            shrink=framing.photo_side / framing.resolution,
            min_size=max(round(framing.min_size), 1),
            proposals=PROPOSALS,
            propose_from=PROPOSE_FROM,
            crowd_from=CROWD_FROM,
            weight=WEIGHT,
            iou=PROPOSAL_IOU,
            frame_side=round(framing.photo_side) * framing.follows_frame,
            stage_limit=STAGE_LIMIT,
        )
