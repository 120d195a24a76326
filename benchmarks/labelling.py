"""`exdet label`, with a script in place of the person: it corrects the proposals from the true boxes.

edits    boxes drawn, corrected or deleted, as a share of the true ones, while a whole set is labelled
order    the final model's AP50 against the photos labelled, in the page's order and in a random one
teacher  a model from the teacher's labels of the video's first half, and one from the true labels, on its second half

The assistant gets one round, about 3 seconds of one core, for each photo. `teacher` needs the extra of that name.
"""

import math
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
from common import add_only_argument, argument_parser, print_table

from exdet.images import encode_image
from exdet_trainer import train
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import iou
from exdet_trainer.labelling.assistant import Assistant
from exdet_trainer.labelling.folder import LabelFolder
from exdet_trainer.labelling.labels import Box, Status, edges_of, overlaps
from exdet_trainer.labelling.order import next_picture
from exdet_trainer.labelling.picture import Picture
from exdet_trainer.labelling.teacher import Teacher
from exdet_trainer.workers import workers

SETS = "video", "raccoon", "thermal", "boards"
ACCEPTED_IOU = 0.6
CORRECTED_IOU = 0.3  # a proposal that is farther off is deleted, and its object drawn anew


def training_set(args, name):
    return load_dataset(args.data / "video/pets09_s2l1.json" if name == "video" else args.custom / name / "train.json")


def split(args, name):
    """What may be labelled, and what the model is measured on."""
    whole = training_set(args, name)
    if name != "video":
        return whole, load_dataset(args.custom / name / "test.json")
    half = len(whole.photos) // 2
    return replace(whole, photos=whole.photos[:half]), replace(whole, photos=whole.photos[half:])


def unlabelled(dataset, place):
    """A folder in which the set's pictures wait, and their true boxes by key."""
    folder, truth = LabelFolder(place / "labels"), {}
    for index, photo in enumerate(dataset.photos):
        path = place / f"{index:06d}.jpg"
        path.write_bytes(encode_image(photo.read()))
        picture = folder.add(Picture(PurePosixPath(path.name), path, (photo.width, photo.height), photo.thumbnail))
        rows = zip(photo.class_ids, photo.boxes.tolist(), photo.ignore.tolist(), strict=True)
        truth[picture.key] = [Box(dataset.class_names[own], tuple(box), ignore=ignore) for own, box, ignore in rows]
    return folder, truth


def corrected(proposals, truth):
    """The boxes that a person would save, and what that took. An accepted box stays as it was proposed."""
    objects, ignored = ([box for box in truth if box.ignore == flag] for flag in (False, True))
    overlap = iou(edges_of(proposals)[:, None], edges_of(objects))
    is_right = np.array([[one.label == other.label for other in objects] for one in proposals], bool)
    saved, edits, left = list(objects), Counter(objects=len(objects)), dict(enumerate(proposals))
    for kind, least, allowed in (
        ("accepted", ACCEPTED_IOU, is_right.reshape(overlap.shape)),
        ("corrected", CORRECTED_IOU, 1),
    ):
        while (overlap * allowed).max(initial=0) >= least:
            row, column = np.unravel_index(np.argmax(overlap * allowed), overlap.shape)
            overlap[row], overlap[:, column], proposal = 0, 0, left.pop(row)
            saved[column] = proposal._replace(proposed=False) if kind == "accepted" else saved[column]
            edits[kind] += 1
    edits["drawn"] = len(objects) - edits["accepted"] - edits["corrected"]
    edits["deleted"] = int((overlaps(list(left.values()), ignored) < ACCEPTED_IOU).sum())
    return saved + ignored, edits


def labelling(folder, truth, most, order, seed):
    """After each photo, its edits."""
    advice, rng = None, np.random.default_rng(seed)
    with workers() as map_:
        assistant = Assistant(map_, seed)
        for _ in range(min(most, len(truth))):
            pictures = folder.pictures()
            if order == "page":
                picture = next_picture(pictures, assistant.survey(pictures, math.inf), ())
            else:
                picture = rng.choice([each for each in pictures if each.labels.status is Status.NEW])
            boxes, edits = corrected(advice.proposals(picture) if advice else [], truth[picture.key])
            folder.save(picture.key, (), boxes, Status.CONFIRMED)
            yield edits
            advice = assistant.learn(folder.pictures()) or advice


def ap50(data, tested, args):
    model = train(data, effort=args.effort, seed=args.seed, progress=False)
    return 100 * evaluate_model(model, tested).evaluation.ap50


def edits(args):
    kinds = "drawn", "corrected", "deleted"

    def row(name):
        with tempfile.TemporaryDirectory() as place:
            folder, truth = unlabelled(training_set(args, name), Path(place))
            each = list(labelling(folder, truth, args.photos, args.orders[0], args.seed))
        total = sum(each, Counter())
        share = 100 * sum(total[kind] for kind in kinds) / total["objects"]
        return name, len(each), total["objects"], *(total[kind] for kind in kinds), share

    print_table("Edits", ["set", "photos", "true boxes", *kinds, "edits, %"], map(row, args.sets))


def order(args):
    def row(name, how):
        pool, tested = split(args, name)
        figures = dict.fromkeys(args.at, "")
        with tempfile.TemporaryDirectory() as place:
            folder, truth = unlabelled(pool, Path(place))
            for count, _ in enumerate(labelling(folder, truth, max(args.at), how, args.seed), 1):
                if count in figures:
                    figures[count] = ap50(folder.root, tested, args)
        return name, how, *figures.values()

    rows = (row(name, how) for name in args.sets for how in args.orders)
    print_table("AP50 by photos labelled", ["set", "order", *map(str, args.at)], rows)


def teacher(args):
    pool, tested = split(args, "video")
    pool = replace(pool, photos=pool.photos[:: math.ceil(len(pool.photos) / args.photos)])
    label = Teacher(args.teacher, pool.class_names)

    def row(whose):
        with tempfile.TemporaryDirectory() as place:
            folder, truth = unlabelled(pool, Path(place))
            for picture in folder.pictures():
                boxes = truth[picture.key] if whose == "true" else label(picture.read(math.inf))
                folder.save(picture.key, (), boxes, Status.MODEL_LABELLED)
            return whose, len(truth), sum(folder.class_counts().values()), ap50(folder.root, tested, args)

    print_table("A teacher's labels", ["labels", "frames", "boxes", "AP50"], map(row, ("true", args.teacher)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (edits, order, teacher)}
    parser = argument_parser(__doc__)
    add_only_argument(parser, parts)
    add = parser.add_argument
    add("custom", type=Path, help="the folder that holds raccoon, thermal and boards")
    add("--sets", nargs="+", choices=SETS, default=SETS)
    add("--orders", nargs="+", choices=("page", "random"), default=("page", "random"), help="edits takes the first")
    add("--photos", type=int, default=10**6, metavar="N", help="label at most so many, in edits and teacher")
    add("--at", type=int, nargs="+", default=(12, 24, 48), metavar="N", help="the photos at which order trains")
    add("--teacher", default="facebook/detr-resnet-50")
    add("--effort", type=float, default=1)
    add("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.only:
        parts[name](args)
