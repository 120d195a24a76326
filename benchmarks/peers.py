"""Pretrained detectors to compare with, each on one thread. They run in an environment of their own: see compare.py."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

HAAR_ALT2 = Path(cv2.data.haarcascades) / "haarcascade_frontalface_alt2.xml"
LBP_FRONTAL = Path("/usr/share/opencv4/lbpcascades/lbpcascade_frontalface.xml")
YUNET, FASTESTDET = "yunet_s_dynamic.onnx", "FastestDet.onnx"

Detector = Callable[[np.ndarray], np.ndarray]  # BGR image -> rows (x, y, w, h, score), and perhaps the class
network_seconds: list[float] = []  # of each call of a network, without what comes before and after it


@dataclass(frozen=True)
class Options:
    min_size: int  # smallest object height wanted, in pixels
    sweep: bool  # keep weak detections too, as a precision-recall curve needs
    weights: Path  # the folder of the networks' files
    coco_classes: list[int]


def rows(boxes: object, scores: object) -> np.ndarray:
    return np.c_[np.asarray(boxes, float).reshape(-1, 4), np.asarray(scores, float).reshape(-1)]


def around(x: np.ndarray, y: np.ndarray, width: np.ndarray, height: np.ndarray) -> np.ndarray:
    return np.c_[x - width / 2, y - height / 2, width, height]


def suppress(found: np.ndarray, limit: float, of_smaller: bool = False) -> np.ndarray:
    """Greedy non-maximum suppression by IoU, or by the share of the smaller box that is covered."""
    found = found[np.argsort(-found[:, 4], kind="stable")]
    kept = []
    while len(found):
        best, found = found[0], found[1:]
        kept.append(best)
        sides = np.minimum(best[:2] + best[2:4], found[:, :2] + found[:, 2:4]) - np.maximum(best[:2], found[:, :2])
        shared = np.maximum(sides, 0).prod(1)
        area, areas = best[2] * best[3], found[:, 2] * found[:, 3]
        found = found[shared <= limit * (np.minimum(area, areas) if of_smaller else area + areas - shared)]
    return np.array(kept).reshape(-1, 5)


def zoomed(detect: Detector, zoom: float) -> Detector:
    """Run a detector on a resized image and map its boxes back."""
    if abs(zoom - 1) < 0.05:
        return detect

    def detect_zoomed(image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        found = detect(cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR))
        return found * [width / size[0], height / size[1], width / size[0], height / size[1], 1]

    return detect_zoomed


def network(file: Path) -> Callable[[np.ndarray, list[str] | None], list[np.ndarray]]:
    import onnxruntime  # late, like dlib, so that it adds to no other peer's memory

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.log_severity_level = 3
    runtime = onnxruntime.InferenceSession(str(file), settings, providers=["CPUExecutionProvider"])
    name = runtime.get_inputs()[0].name

    def run(batch: np.ndarray, outputs: list[str] | None) -> list[np.ndarray]:
        start = time.thread_time()
        results = runtime.run(outputs, {name: batch})
        network_seconds.append(time.thread_time() - start)
        return results

    return run


def cascade(file: Path, options: Options) -> Detector:
    """An OpenCV cascade with a square window; the score is the number of windows merged into a box."""
    if not file.exists():
        raise SystemExit(f"{file} is missing: see the set-up in compare.py --help")
    classifier = cv2.CascadeClassifier(str(file))
    side = max(options.min_size, classifier.getOriginalWindowSize()[1])

    def detect(image: np.ndarray) -> np.ndarray:
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return rows(*classifier.detectMultiScale2(grey, 1.1, 1 if options.sweep else 3, minSize=(side, side)))

    return zoomed(detect, side / options.min_size)


def hog_people(options: Options) -> Detector:
    """OpenCV's HOG people detector; each 64x128 window is cut down to the 39x96 person at its centre.

    A sweep pads the image and replaces OpenCV's grouping by suppression, which keeps every score.
    """
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    margin, threshold, grouping = (24, -0.5, 0) if options.sweep else (0, 0.0, 2)

    def detect(image: np.ndarray) -> np.ndarray:
        image = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        if image.shape[0] < 128 or image.shape[1] < 64:
            return rows([], [])
        windows = hog.detectMultiScale(
            image, hitThreshold=threshold, winStride=(8, 8), padding=(0, 0), scale=1.05, groupThreshold=grouping
        )
        x, y, width, height, scores = rows(*windows).T
        tall = 0.75 * height
        found = rows(around(x + width / 2 - margin, y + height / 2 - margin, 0.41 * tall, tall), scores)
        return suppress(found, 0.65, of_smaller=True) if options.sweep else found

    return zoomed(detect, 96 / options.min_size)


def dlib_face(options: Options) -> Detector:
    """dlib's frontal face detector: five HOG filters with an 80 px window."""
    import dlib

    detector = dlib.get_frontal_face_detector()
    zoom = detector.detection_window_height / options.min_size
    doublings = int(zoom == 2)  # dlib's own upsampling, where it fits

    def detect(image: np.ndarray) -> np.ndarray:
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        boxes, scores, _ = detector.run(rgb, doublings, -1.0 if options.sweep else 0.0)
        return rows([(box.left(), box.top(), box.width(), box.height()) for box in boxes], scores)

    return zoomed(detect, zoom / 2**doublings)


def yunet(options: Options) -> Detector:
    """YuNet-s, on an image scaled so that the smallest wanted face is 20 px tall."""
    run = network(options.weights / YUNET)
    strides = (8, 16, 32)
    names = [f"{head}_{stride}" for stride in strides for head in ("cls", "obj", "bbox")]

    def detect(image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        batch = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
        batch[0, :, :height, :width] = image.transpose(2, 0, 1)
        outputs, found = run(batch, names), []
        for level, stride in enumerate(strides):
            is_face, is_object, shapes = outputs[3 * level : 3 * level + 3]
            scores = np.sqrt((is_face * is_object).ravel().clip(0, 1))
            cells = np.flatnonzero(scores > (0.05 if options.sweep else 0.9))
            row, column = np.divmod(cells, batch.shape[3] // stride)
            right, down, log_width, log_height = shapes.reshape(-1, 4)[cells].T
            boxes = around(column + right, row + down, np.exp(log_width), np.exp(log_height))
            found.append(rows(boxes * stride, scores[cells]))
        return suppress(np.concatenate(found), 0.3)

    return zoomed(detect, 20 / options.min_size)


def fastestdet(options: Options) -> Detector:
    """FastestDet, for some COCO classes. Its input is always 352x352, so min_size has no effect."""
    run = network(options.weights / FASTESTDET)

    def detect(image: np.ndarray) -> np.ndarray:
        batch = cv2.dnn.blobFromImage(cv2.resize(image, (352, 352), interpolation=cv2.INTER_AREA), 1 / 255)
        grid = run(batch, None)[0][0]
        is_object, shapes, classes = grid[0], grid[1:5], grid[5:]
        scores, best = is_object**0.6 * classes.max(0) ** 0.4, classes.argmax(0)
        wanted = (scores > (0.05 if options.sweep else 0.65)) & np.isin(best, options.coco_classes)
        row, column = np.nonzero(wanted)
        right, down = np.tanh(shapes[:2, row, column])
        width, height = 1 / (1 + np.exp(-shapes[2:, row, column]))
        boxes = around((column + right) / grid.shape[2], (row + down) / grid.shape[1], width, height)
        found = rows(boxes * np.tile(image.shape[1::-1], 2), scores[wanted])
        by_class = (suppress(found[best[wanted] == each], 0.45) for each in options.coco_classes)
        return np.concatenate([np.c_[own, np.full(len(own), index)] for index, own in enumerate(by_class)])

    return detect


PEERS: dict[str, Callable[[Options], Detector]] = {
    "OpenCV Haar": lambda options: cascade(HAAR_ALT2, options),
    "OpenCV LBP": lambda options: cascade(LBP_FRONTAL, options),
    "OpenCV HOG": hog_people,
    "dlib HOG": dlib_face,
    "YuNet": yunet,
    "FastestDet": fastestdet,
}


def build(name: str, options: Options) -> Detector:
    cv2.setNumThreads(1)
    cv2.ocl.setUseOpenCL(False)
    return PEERS[name](options)


def model_bytes(name: str, weights: Path) -> int | None:
    """None for a model that is compiled into its library."""
    files = {
        "OpenCV Haar": HAAR_ALT2,
        "OpenCV LBP": LBP_FRONTAL,
        "YuNet": weights / YUNET,
        "FastestDet": weights / FASTESTDET,
    }
    return files[name].stat().st_size if name in files else None
