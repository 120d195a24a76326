"""`exdet train`: labelled photos in, a model and its report out."""

import argparse
import sys
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import exdet
from exdet.commands.options import add_force_option
from exdet.errors import ExdetError
from exdet.files import require_replaceable
from exdet.outputs import is_checkpoint, is_model, is_report
from exdet_trainer.adaptation import Adapted, Extended, adapt, add_classes
from exdet_trainer.adaptation.labels import new_classes
from exdet_trainer.data import add_data_arguments, load_dataset
from exdet_trainer.options.methods import add_method_arguments
from exdet_trainer.options.settings import PROPOSERS, Settings
from exdet_trainer.pipeline.trained import Interrupted, Trained
from exdet_trainer.pipeline.training import train


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA... -o MODEL.exd [options]"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.exd", help="the model to write")
    add_force_option(parser)
    parser.add_argument("--effort", type=float, metavar="X", help="spend X times as long on it (default: 1)")
    parser.add_argument("--min-size", type=float, metavar="PX", help="the least object height (default: from the data)")
    parser.add_argument(
        "--from", dest="original", metavar="MODEL", help="adapt this model, or add the new classes to it"
    )
    parser.add_argument("--add", nargs="+", default=[], metavar="CLASS", help="with --from: no misspelling, but new")
    parser.add_argument("--resume", action="store_true", help="continue the run that was stopped")
    add_data_arguments(parser, required=False)
    _add_tuning_arguments(parser)
    add_method_arguments(parser)


def _add_tuning_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the threshold (default: the best F1)").add_argument
    add("--recall", type=float, metavar="SHARE", help="set it to find this share of objects")
    add("--false-alarms", type=float, metavar="N", help="set it to allow this many in a photo")

    add = parser.add_argument_group("choices that otherwise follow from the data").add_argument
    add("--proposer", choices=PROPOSERS, help="what proposes boxes: the fast stump cascade, or learned channels")
    add("--pretrained", action=argparse.BooleanOptionalAction, help="start from the base, or from these photos alone")
    add("--aspects", type=float, nargs="+", metavar="W/H", help="the shapes to scan, as width over height")
    add("--mirror", action=argparse.BooleanOptionalAction, help="learn from mirrored copies")
    add("--turn", action=argparse.BooleanOptionalAction, help="learn from copies rotated by quarter turns")
    add("--tilt", type=float, metavar="DEGREES", help="learn from copies tilted by about this much (default: 0)")
    add("--exemplars", type=int, metavar="N", help="the number of exemplars")

    add = parser.add_argument_group("lower these for a faster model").add_argument
    add(
        "--resolution", type=float, metavar="PX", help="learned channels see about PX by PX pixels (usually 224 to 352)"
    )
    add("--cells", type=float, metavar="N", help="an object's area in the cascade's cells (default: 52)")
    add("--focus-recall", type=float, metavar="SHARE", help="the share of objects to be proposed (default: 0.97)")

    add = parser.add_argument_group("the run").add_argument
    add("--seed", type=int, help="the same data and seed give the same file (default: 0)")
    add("--validation", type=float, metavar="SHARE", help="the share of photos to hold out (default: 0.12)")
    add("--terms", metavar="TEXT", help="the data's source and terms of use, which `exdet info` shows")
    add("--photo-names", action="store_true", help="keep the file names of the exemplars' photos in the model")


def run(args: argparse.Namespace) -> None:
    given = {field.name: value for field in fields(Settings) if (value := getattr(args, field.name)) is not None}
    Settings(**given)  # a wrong value is refused before the data is read
    output = args.output
    if output.suffix.lower() != ".exd":
        raise ExdetError(f"the model's name must end in .exd, as in {output.stem or 'model'}.exd")
    # A report that cannot be written is no reason to go without the model.
    written = {output.suffix: is_model} | ({".html": is_report} if output.with_suffix(".html").is_file() else {})
    _require_replaceable(args, written)
    model = _from_original(args, given) if args.original else _new(args, given)
    model.save(output)
    if not isinstance(model, Adapted):
        output.with_suffix(".checkpoint").unlink(missing_ok=True)
    print(model.verdict())
    print(f"wrote {output} ({model.model.content.size / 1000:.0f} kB)")
    report = output.with_suffix(".html")
    try:
        model.save_report(report)
    except ExdetError as error:
        print(f"the model is saved, but has no report: {error}", file=sys.stderr)
    else:
        print(f"wrote {report}, the report")


def _require_replaceable(args: argparse.Namespace, written: Mapping[str, Callable[[Path], bool]]) -> None:
    for suffix, is_own in written.items():
        require_replaceable(args.output.with_suffix(suffix), is_own, force=args.force)


def _new(args: argparse.Namespace, given: dict[str, Any]) -> Trained | Extended:
    if not args.data:
        raise ExdetError("give DATA, the labelled photos to learn from; or --from MODEL, to adapt a model")
    if args.add:
        raise ExdetError("--add needs --from MODEL, the model to add the classes to")
    return _trained(args, partial(train, args.data, negatives=args.negatives, exif=args.exif, **given))


def _from_original(args: argparse.Namespace, given: dict[str, Any]) -> Trained | Extended | Adapted:
    original = exdet.load(args.original)
    dataset = load_dataset(args.data, negatives=args.negatives, exif=args.exif)
    if new_classes(original.class_names, dataset, args.add):
        return _trained(args, partial(add_classes, args.original, dataset, add=args.add, **given))
    if refused := sorted(given.keys() - {"min_size", "seed"}) + ["resume"] * args.resume:
        option = f"--{refused[0].replace('_', '-')}"
        raise ExdetError(f"{option} is for a new model or new classes; leave it out, or leave out --from")
    print(dataset.summary(), file=sys.stderr)
    return adapt(original, dataset, photo_names=args.photo_names, **given)


def _trained(args: argparse.Namespace, learn: Callable[..., Trained | Extended]) -> Trained | Extended:
    _require_replaceable(args, {".checkpoint": is_checkpoint, ".partial.exd": is_model})
    checkpoint, unfinished = args.output.with_suffix(".checkpoint"), args.output.with_suffix(".partial.exd")
    try:
        return learn(checkpoint=checkpoint, resume=args.resume, photo_names=args.photo_names)
    except Interrupted as stop:
        stop.model.save(unfinished)
        again = "the same command with --resume goes on" if checkpoint.exists() else "it was too early for a checkpoint"
        print(f"{stop.model.verdict()}\nwrote {unfinished}; {again}", file=sys.stderr)
        raise
