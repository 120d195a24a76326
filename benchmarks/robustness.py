"""The built-in models on their test sets as worse cameras would take them.

dark: a quarter of the brightness, then noise of 2 grey levels. noisy: noise of 15. blurred: a Gaussian of 2 pixels.
grey: no colour. dusk: a Gaussian of 1.6 pixels, 0.3 of the brightness, then noise of 6.
"""

import tempfile
from pathlib import Path

from common import (
    DEGRADATIONS,
    FIGURES,
    PROTOCOLS,
    add_models_argument,
    add_only_argument,
    argument_parser,
    degraded,
    load_model,
    print_table,
)


def row_for(args, set_name):
    protocol = PROTOCOLS[set_name]
    detector = load_model(args, protocol)
    dataset = protocol.dataset(args.data, detector.class_names)
    evaluations = [protocol.evaluate(detector, dataset)]
    for how in DEGRADATIONS:
        with tempfile.TemporaryDirectory() as folder:
            evaluations.append(protocol.evaluate(detector, degraded(dataset, how, Path(folder))))
    return [f"`{protocol.model}`", set_name, protocol.figure, *map(FIGURES[protocol.figure], evaluations)]


def main():
    parser = argument_parser(__doc__)
    add_models_argument(parser)
    add_only_argument(parser, PROTOCOLS)
    args = parser.parse_args()
    headings = ["model", "set", "figure", "as it is", *DEGRADATIONS]
    print_table("Worse cameras", headings, (row_for(args, set_name) for set_name in args.only))


if __name__ == "__main__":
    main()
