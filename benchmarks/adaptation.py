"""What `exdet train --from` mends in one scene, the worst that it costs, and how well it adds a class.

scene: `pedestrian` is adapted. The scene is the fixed camera of the set `video`. Adaptation sees only the first half
of the clip, and every figure in the scene is from the second half.

- False alarms: look-alikes are pasted into the scene. They are the model's own most confident false alarms on photos
  with no people. The empty-scene video shows the first half without its people. The camera sways, the sensor is
  noisy, and the second half is darker than any frame of the first.
- Labelled photos: ten frames of the clip, as it is and as at dusk (dark, blurred and noisy), with no options.

windows: each built-in model is adapted to ten consecutive labelled photos of a training split, from places spread
evenly through it, and measured on the test split. So are the models of --also. Each is also adapted to negatives:
the photos of blood cells and playing cards that it fires on most.

classes: a class is added from 20 photos spread through a training split, with only that class labelled, and measured
on the test split. It needs --custom.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import PROTOCOLS, add_models_argument, add_only_argument, argument_parser, degraded, load_model, print_table

from exdet import Detector, load
from exdet_export.editing import with_min_size
from exdet_trainer.adaptation import adapt, add_classes
from exdet_trainer.adaptation.labels import with_classes
from exdet_trainer.data import load_dataset
from exdet_trainer.evaluation import evaluate_model
from exdet_trainer.geometry import around, centres, iou, sizes
from exdet_trainer.report.trials import frame_time

SCENE, ELSEWHERE = PROTOCOLS["video"], PROTOCOLS["inria"]
FEET = ((70, 440), (210, 470), (350, 540))  # of the look-alikes, on grass where nobody walks
HEIGHT, CONTEXT = 100, np.array([2.2, 1.4])
WINDOW, WORST_NEGATIVES = 10, 12
ADDED, ADDED_PHOTOS = (("faces", "raccoon", "raccoon"), ("inria", "thermal", "dog")), 20  # the model's set, the new one


def without_people(photos):
    """Each pixel's median over the frames in which no labelled box covers it."""
    frames = np.ma.masked_array([photo.read() for photo in photos])
    for frame, photo in enumerate(photos):
        for left, top, right, bottom in np.maximum(around(centres(photo.boxes), 1.2 * sizes(photo.boxes)), 0).astype(
            int
        ):
            frames[frame, top:bottom, left:right] = np.ma.masked
    median = np.ma.median(frames, axis=0)
    return cv2.inpaint(median.filled(0).astype(np.uint8), median.mask[..., 0].astype(np.uint8), 3, cv2.INPAINT_TELEA)


def look_alikes(detector, data, background):
    """Boxes, and the pictures to paste round them: the three that fire most strongly once they are in the scene."""
    photos = [photo for photo in load_dataset(data / "inria/train.json").photos if not len(photo.boxes)]
    found = []
    for photo in [*photos, *load_dataset(data / "cards/train.json").photos]:
        image = photo.read()
        for box in detector(image, SCENE.min_size, threshold=detector.threshold / 2).xyxy[:1]:
            zoom = HEIGHT / sizes(box)[1]
            if zoom * sizes(box)[0] * CONTEXT[0] > 2 * FEET[0][0]:  # too wide to paste
                continue
            size = (zoom * sizes(box) * CONTEXT).astype(int).tolist()
            small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            found.append(cv2.getRectSubPix(small, size, (zoom * centres(box)).tolist()))
    chosen = []
    for feet in FEET:
        strengths = [confidences(detector, pasted(background, [(feet, each)]), [(feet, each)]).item() for each in found]
        chosen.append((feet, found.pop(np.argmax(strengths))))
    return chosen


def pasted(image, things):
    image = image.copy()
    for (x, y), picture in things:
        height, width = picture.shape[:2]
        left, top = x - width // 2, y - HEIGHT // 2 - height // 2
        image[top : top + height, left : left + width] = picture
    return image


def confidences(detector, image, things):
    """The highest on each look-alike, or on any part of it."""
    found = detector(image, SCENE.min_size, threshold=0)
    boxes = [around(np.array([x, y - HEIGHT / 2]), picture.shape[1::-1] / CONTEXT) for (x, y), picture in things]
    return np.array([found.confidence[iou(box, found.xyxy) > 0.1].max(initial=0) for box in boxes])


def filmed(image, gain, rng):
    sway = np.c_[np.eye(2), rng.uniform(-1.5, 1.5, 2)]
    moved = cv2.warpAffine(image, sway, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return np.clip(gain * moved + 3 * rng.standard_normal(image.shape, np.float32), 0, 255).astype(np.uint8)


def film_scene(clip, things, background, folder):
    """The empty-scene video, and the second half as labelled photos."""
    rng, half = np.random.default_rng(0), len(clip.photos) // 2
    video = cv2.VideoWriter(str(folder / "empty.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 7, background.shape[1::-1])
    for gain in np.linspace(1.05, 0.9, half):
        video.write(filmed(pasted(background, things), gain, rng))
    video.release()
    photos = []
    for photo, gain in zip(clip.photos[half:], np.linspace(0.85, 0.6, len(clip.photos) - half), strict=True):
        photos.append(replace(photo, path=folder / f"{photo.frame}.bmp", frame=None))
        cv2.imwrite(str(photos[-1].path), filmed(pasted(photo.read(), things), gain, rng))
    return folder / "empty.mp4", replace(clip, photos=photos)


def timed_adapt(*arguments, **options):
    start = time.process_time()
    return adapt(*arguments, **options), time.process_time() - start


def figures(detector, seconds, scene, elsewhere):
    here = replace(SCENE, min_size=detector.min_size).evaluate(detector, scene)
    point, miss_rate = here.overall.at(detector.threshold), ELSEWHERE.evaluate(detector, elsewhere).lamr
    rates = 100 * point.recall, f"{point.false_per_image:.2f}", 100 * here.ap50, 100 * miss_rate
    return detector.min_size, f"{detector.threshold:.2f}", *rates, detector.model.content.size / 1000, seconds


def one_scene(args):
    original = load_model(args, SCENE)
    finer = Detector(with_min_size(original.model, SCENE.min_size))
    clip, elsewhere = (load_dataset(args.data / each.labels, purpose="test") for each in (SCENE, ELSEWHERE))
    half = len(clip.photos) // 2
    headings = ["min_size", "threshold", "recall", "false alarms a frame", "AP50", "INRIA miss rate", "kB", "CPU s"]

    background = without_people(clip.photos[:half:3])
    things = look_alikes(original, args.data, background)
    with tempfile.TemporaryDirectory() as folder:
        empty, scene = film_scene(clip, things, background, Path(folder))
        rows = []
        for name, (detector, seconds) in {
            "before": (finer, ""),
            "after": timed_adapt(finer, negatives=empty),
        }.items():
            fired = sum(confidences(detector, photo.read(), things) >= detector.threshold for photo in scene.photos)
            rows.append([name, ", ".join(map(str, fired)), *figures(detector, seconds, scene, elsewhere)])
    print_table("An empty-scene video", ["", f"frames of {len(scene.photos)} with each look-alike", *headings], rows)

    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for camera, photos in {"as it is": clip.photos, "at dusk": degraded(clip, "dusk", Path(folder)).photos}.items():
            labelled, scene = replace(clip, photos=photos[: half - 5 : 7]), replace(clip, photos=photos[half:])
            for name, run in (
                ("before", (original, "")),
                ("before", (finer, "")),
                ("after", timed_adapt(original, labelled)),
            ):
                rows.append([camera, name, *figures(*run, scene, elsewhere)])
    print_table(f"{len(labelled.photos)} labelled photos", ["camera", "", *headings], rows)


def splits(folder):
    return load_dataset(folder / "train.json"), load_dataset(folder / "test.json", purpose="test")


def window_cases(args):
    """A model's name, its set's, the model, the photos to adapt to, those to measure on, and how to score them."""
    for name in "inria", "faces", "kitti_cars", "video":
        protocol = PROTOCOLS[name]
        if name == "video":
            clip = load_dataset(args.data / protocol.labels, purpose="test")
            half = len(clip.photos) // 2
            train, test = replace(clip, photos=clip.photos[:half]), replace(clip, photos=clip.photos[half:])
        else:
            train, test = splits(args.data / name)
        scoring = {"aspect": protocol.aspect, "min_height": protocol.min_height, "calibrate": protocol.calibrate}
        yield protocol.model, name, load_model(args, protocol), train, test, scoring
    for model, folder in args.also:
        yield model.stem, folder.name, load(model), *splits(folder), {}


def window_row(args, negatives, model, name, original, train, test, scoring):
    def scores(detector):
        evaluation = evaluate_model(detector, test, **scoring).evaluation
        point = evaluation.overall.at(detector.threshold)
        f1 = 2 * point.precision * point.recall / (point.precision + point.recall)
        return 100 * np.array([evaluation.ap50, f1, point.recall])

    def change(adapted):
        is_same = (adapted.min_size, adapted.threshold) == (original.min_size, original.threshold)
        return 0 * before if is_same and not adapted.corrections else scores(adapted) - before

    photos, before = [photo for photo in train.photos if not photo.ignore.all()], scores(original)
    starts = range(0, len(photos) - WINDOW + 1, WINDOW)
    starts = starts[:: max(len(starts) // args.windows, 1)][: args.windows]
    changes = np.array([change(adapt(original, replace(train, photos=photos[at : at + WINDOW]))) for at in starts])
    worst = sorted(negatives, key=lambda photo: -original(photo.read(), threshold=0).confidence.max(initial=0))
    taught = change(adapt(original, negatives=[photo.path for photo in worst[:WORST_NEGATIVES]]))
    cells = changes[:, 0].min(), changes[:, 0].mean(), changes[:, 1].min(), changes[:, 1].mean(), taught[2]
    return f"`{model}`", name, len(starts), float(before[0]), *(f"{cell:+.1f}" for cell in cells)


def windows(args):
    negatives = [photo for name in ("bccd", "cards") for photo in load_dataset(args.data / name / "test.json").photos]
    changes = "worst change in AP50", "mean", "worst change in F1", "mean", "change in recall after negatives"
    rows = (window_row(args, negatives, *case) for case in window_cases(args))
    print_table("Any ten photos", ["model", "set", "windows", "AP50 before", *changes], rows)


def added_row(args, old_set, new_set, name):
    protocol, (train, test) = PROTOCOLS[old_set], (with_classes(each, [name]) for each in splits(args.custom / new_set))
    original, photos = load_model(args, protocol), [photo for photo in train.photos if len(photo.boxes)]
    start, chosen = time.process_time(), photos[:: len(photos) // ADDED_PHOTOS][:ADDED_PHOTOS]
    extended = add_classes(original, replace(train, photos=chosen), progress=False)
    seconds, result = time.process_time() - start, evaluate_model(extended, test)
    if args.keep:
        extended.save(args.keep / f"{protocol.model}-{name}.exd")
    old = load_dataset(args.data / protocol.labels, purpose="test")
    old_aps = " to ".join(f"{100 * protocol.evaluate(each, old).ap50:.1f}" for each in (original, extended))
    times = " to ".join(f"{frame_time(each, result).milliseconds:.1f}" for each in (original, extended))
    kilobytes = " to ".join(f"{each.model.content.size / 1000:.0f}" for each in (original, extended))
    return f"`{protocol.model}`", name, 100 * result.evaluation.ap50, old_aps, times, kilobytes, round(seconds)


def classes(args):
    headings = ["model", "class added", "its AP50", "the old class's AP50", "ms a frame", "kB", "CPU s"]
    print_table("An added class", headings, (added_row(args, *each) for each in ADDED if args.custom))


def main():
    parts = {"scene": one_scene, "windows": windows, "classes": classes}
    parser = argument_parser(__doc__)
    add_models_argument(parser)
    add_only_argument(parser, parts)
    add = parser.add_argument
    add("--windows", type=int, default=9, metavar="N", help="the most in each set (default: 9)")
    add("--also", nargs=2, type=Path, action="append", default=[], metavar=("MODEL", "SET"), help="a further case")
    add("--custom", type=Path, metavar="FOLDER", help="the folder that holds the sets raccoon and thermal")
    add("--keep", type=Path, metavar="FOLDER", help="where to save the models with an added class")
    args = parser.parse_args()
    for name in args.only:
        parts[name](args)


if __name__ == "__main__":
    main()
