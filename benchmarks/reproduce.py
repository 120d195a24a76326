"""Reproduce the experiments of Shan et al. on `inria` and `kitti_cars`, and measure exdet's departures from them."""

from functools import cache
from pathlib import Path

from common import add_only_argument, argument_parser
from experiments.ablation import ablate
from experiments.choices import compare
from experiments.detectors import Subject, detector_of
from experiments.paper import reproduce
from experiments.samples import PAPER, pools
from experiments.views import measure_views

from exdet_trainer.workers import workers

PARTS = ("people", "ablation", "vehicles", "views", "choices")


def main():
    parser = argument_parser(__doc__)
    add_only_argument(parser, PARTS)
    parser.add_argument("--seeds", type=int, default=5, help="how often to repeat each experiment on crops")
    parser.add_argument("--output", type=Path, default=Path("out/experiments"), help="the folder for the pictures")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    with workers() as map_:
        people, cars = (Subject(args.data, name, map_) for name in PAPER)
        pools_of = cache(pools)

        def table(subject):
            train, _, test = pools_of(subject)
            reproduce(PAPER[subject.name], train, test, args.seeds, args.output)

        parts = {
            "people": lambda: table(people),
            "ablation": lambda: ablate(people),
            "vehicles": lambda: table(cars),
            "views": lambda: measure_views(cars, detector_of(cars.default)),
            "choices": lambda: compare(*pools_of(people)[1], args.seeds),
        }
        for name in args.only:
            parts[name]()


if __name__ == "__main__":
    main()
