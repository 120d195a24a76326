"""One small data set, and a writer for each label format."""

import json
from xml.sax.saxutils import escape, quoteattr

import cv2
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 200, 100
SCENES = {  # picture: (class, left, top, right, bottom) of each box
    "café 1.jpg": [("cone", 10, 20, 30, 90), ("stop sign", 100, 10, 180, 50)],
    "b&w.png": [("cone", 150, 40, 170, 100)],
    "empty.jpg": [],
}
CLASSES = ["stop sign", "cone"]


def texture(seed, width=WIDTH, height=HEIGHT):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 12, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False, indent=1)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_picture(path, image=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((texture(0) if image is None else image)[..., ::-1]).save(path, **options)
    return path


def write_pictures(folder):
    for seed, name in enumerate(SCENES):
        write_picture(folder / name, texture(seed))


def write_clip(path, frames):
    """Frame n is flat grey, of brightness n."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 48))
    for index in range(frames):
        writer.write(np.full((48, 64, 3), index, np.uint8))
    writer.release()
    return path


def boxes_of(dataset):
    """In the shape of SCENES."""
    return {
        photo.path.name: [
            (dataset.class_names[class_id], *np.round(box.astype(float), 2).tolist())
            for class_id, box in zip(photo.class_ids, photo.boxes, strict=True)
        ]
        for photo in dataset.photos
    }


def stem(name):
    return name.rpartition(".")[0]


def coco_labels(scenes=SCENES, prefix=""):
    ids = {label: 5 + 2 * at for at, label in enumerate(sorted({box[0] for boxes in scenes.values() for box in boxes}))}
    return {
        "images": [{"id": 10 + at, "file_name": prefix + name} for at, name in enumerate(scenes)],
        "annotations": [
            {"image_id": 10 + at, "category_id": ids[label], "bbox": [x, y, right - x, bottom - y]}
            for at, boxes in enumerate(scenes.values())
            for label, x, y, right, bottom in boxes
        ],
        "categories": [{"id": category_id, "name": label} for label, category_id in ids.items()],
    }


def coco(folder):
    write_pictures(folder / "images")
    return write(folder / "annotations" / "instances.json", coco_labels())


def voc(folder):
    write_pictures(folder / "JPEGImages")
    for name, boxes in reversed(SCENES.items()):
        objects = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{x + 1}</xmin><xmax>{right}</xmax>"
            f"<ymin>{y + 1}.0</ymin><ymax>{bottom}</ymax></bndbox></object>\n"
            for label, x, y, right, bottom in boxes
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        text = f"<annotation>\n<filename>{escape(name)}</filename>\n{size}\n{objects}</annotation>\n"
        path = write(folder / "Annotations" / f"{stem(name)}.xml", text)
    return path


def yolo(folder):
    write_pictures(folder / "images")
    write(folder / "data.yaml", f"train: images\nval: images\nnames: {CLASSES}\n")
    for name, boxes in reversed(SCENES.items()):
        rows = (
            (CLASSES.index(label), (x + r) / 2 / WIDTH, (y + b) / 2 / HEIGHT, (r - x) / WIDTH, (b - y) / HEIGHT)
            for label, x, y, r, b in boxes
        )
        path = write(folder / "labels" / f"{stem(name)}.txt", "".join(" ".join(map(str, row)) + "\n" for row in rows))
    return path


def cvat(folder):
    write_pictures(folder / "images")
    images = "".join(
        f'<image name={quoteattr(name)} width="{WIDTH}" height="{HEIGHT}">\n'
        + "".join(f'<box label="{label}" xtl="{x}" ytl="{y}" xbr="{r}" ybr="{b}"/>\n' for label, x, y, r, b in boxes)
        + "</image>\n"
        for name, boxes in SCENES.items()
    )
    return write(folder / "annotations.xml", f"<annotations>\n{images}</annotations>\n")


def labelme(folder):
    write_pictures(folder)
    for name, boxes in reversed(SCENES.items()):
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": [[r, y], [x, b]]} for label, x, y, r, b in boxes
        ]
        labels = {"shapes": shapes, "imagePath": f"..\\old\\{name}", "imageWidth": WIDTH, "imageHeight": HEIGHT}
        path = write(folder / f"{stem(name)}.json", labels)
    return path


def label_studio(folder):
    write_pictures(folder / "images")

    def result(label, x, y, r, b):
        value = {"x": x / 2, "y": y, "width": (r - x) / 2, "height": b - y, "rectanglelabels": [label]}
        return {"original_width": WIDTH, "original_height": HEIGHT, "value": value}

    tasks = [
        {
            "data": {"image": f"/data/upload/3/0a1b2c3d-{name.replace(' ', '%20')}"},
            "annotations": [{"result": [result(*box) for box in boxes]}, {"was_cancelled": True, "result": []}],
            "predictions": [{"result": [result("guess", 0, 0, 50, 50)]}],
        }
        for name, boxes in SCENES.items()
    ]
    return write(folder / "project-3.json", tasks)


def imglab(folder):
    write_pictures(folder / "photos")
    images = "".join(
        f"<image file='photos\\{name}'>\n"
        + "".join(
            f"<box top='{y}' left='{x}' width='{r - x}' height='{b - y}'><label>{label}</label></box>\n"
            for label, x, y, r, b in boxes
        )
        + "</image>\n"
        for name, boxes in SCENES.items()
    )
    text = f"<?xml version='1.0' encoding='ISO-8859-1'?>\n<dataset><images>\n{images}</images></dataset>\n"
    return write(folder / "mine.xml", text)


def kitti(folder):
    write_pictures(folder / "image_2")
    for name, boxes in reversed(SCENES.items()):
        rows = (
            f"{label} 0.00 0 -1.5 {x}.00 {y} {r} {b} 1.7 0.8 0.8 1.5 1.2 16.8 -1.4\n" for label, x, y, r, b in boxes
        )
        path = write(folder / "label_2" / f"{stem(name)}.txt", "".join(rows))
    return path


def csv(folder):
    write_pictures(folder / "photos")
    rows = [(name, WIDTH, HEIGHT, *box) for name, boxes in SCENES.items() for box in boxes or [[""] * 5]]
    lines = ["filename,width,height,class,xmin,ymin,xmax,ymax", *(",".join(map(str, row)) for row in rows)]
    return write(folder / "labels.csv", "\n".join(lines) + "\n")


def csv_without_header(folder):
    write_pictures(folder / "photos")
    rows = [(f"/home/ann/photos/{name}", *b[1:], b[0]) for name, boxes in SCENES.items() for b in boxes or [[""] * 5]]
    return write(folder / "labels.csv", "".join(",".join(map(str, row)) + "\n" for row in rows))


def opencv(folder):
    write_pictures(folder / "img")
    write(folder / "others.txt", "# no objects\r\n\r\nC:\\work\\img\\empty.jpg\r\n")
    lines = (
        f"img\\{name} {len(boxes)}" + "".join(f"  {x} {y} {r - x} {b - y}" for _, x, y, r, b in boxes) + "\r\n"
        for name, boxes in SCENES.items()
        if boxes
    )
    return write(folder / "cones.info", "".join(lines))


# Each returns the path of one label file that has boxes.
WRITERS = [coco, voc, yolo, cvat, labelme, label_studio, imglab, kitti, csv, csv_without_header, opencv]
