"""One small data set, and a writer for each label format."""

import csv as csv_module
import io
import json
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

import cv2
import numpy as np
from PIL import Image

from exdet.folders import natural_order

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


def write_turned(path, orientation):
    """A picture that shows a white box at (10, 20, 30, 40) of 200x100 once its EXIF orientation is applied."""
    shown = np.zeros((100, 200, 3), np.uint8)
    shown[20:40, 10:30] = 255
    flips = {
        2: shown[:, ::-1],
        3: shown[::-1, ::-1],
        4: shown[::-1],
        6: shown[:, ::-1],
        7: shown[::-1, ::-1],
        8: shown[::-1],
    }
    stored = flips.get(orientation, shown)
    exif = Image.Exif()
    exif[0x0112] = orientation
    write_picture(path, stored.swapaxes(0, 1) if orientation > 4 else stored, exif=exif)


def brightness_in_box(photo, shrink=1):
    left, top, right, bottom = (photo.boxes[0] / shrink).astype(int)
    return photo.read(shrink)[top:bottom, left:right].mean()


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
    return {photo.path.name: _rows(dataset, photo, slice(None)) for photo in dataset.photos}


def objects_of(dataset):
    """By the photo's whole name, without the ignored boxes."""
    return {photo.name: _rows(dataset, photo, ~photo.ignore) for photo in dataset.photos}


def ignored_of(dataset):
    return {photo.name: _rows(dataset, photo, photo.ignore) for photo in dataset.photos if photo.ignore.any()}


def _rows(dataset, photo, which):
    pairs = zip(photo.class_ids[which], photo.boxes[which], strict=True)
    return [(dataset.class_names[class_id], *np.round(box.astype(float), 2).tolist()) for class_id, box in pairs]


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
            f"{label} 0.00 0 -1.5 {x:.2f} {y} {r} {b} 1.7 0.8 0.8 1.5 1.2 16.8 -1.4\n" for label, x, y, r, b in boxes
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


def write_table(path, rows):
    text = io.StringIO()
    csv_module.writer(text, lineterminator="\n").writerows(rows)
    return write(path, text.getvalue())


def xywh(x, y, right, bottom):
    return {"x": x, "y": y, "width": right - x, "height": bottom - y}


def label_studio_csv(folder):
    write_pictures(folder / "images")

    def regions(boxes):
        return [{**xywh(x / 2, y, r / 2, b), "rectanglelabels": [label]} for label, x, y, r, b in boxes]

    rows = [
        [
            at,
            1,
            at,
            f"/data/upload/3/0a1b2c3d-{name.replace(' ', '_').replace('&', '')}",
            json.dumps(regions(boxes)) if boxes else "",
        ]
        for at, (name, boxes) in enumerate(SCENES.items(), 1)
    ]
    return write_table(folder / "project-3.csv", [["annotation_id", "annotator", "id", "image", "label"], *rows])


def via(folder):
    write_pictures(folder)

    def region(label, *edges):
        return {"shape_attributes": {"name": "rect", **xywh(*edges)}, "region_attributes": {"kind": label}}

    entries = {f"{name}9": {"filename": name, "regions": [region(*b) for b in boxes]} for name, boxes in SCENES.items()}
    return write(folder / "via_region_data.json", entries)


def via_csv(folder):
    write_pictures(folder)
    rows = [["filename", "file_size", "region_shape_attributes", "region_attributes"]]
    for name, boxes in SCENES.items():
        cells = [({"name": "rect", **xywh(*edges)}, {"kind": label}) for label, *edges in boxes] or [({}, {})]
        rows += [[name, 9, *map(json.dumps, pair)] for pair in cells]
    return write_table(folder / "via_export.csv", rows)


def vott(folder):
    write_pictures(folder)

    def labels(name, boxes):
        size = {"width": WIDTH, "height": HEIGHT}
        regions = [
            {
                "type": "RECTANGLE",
                "tags": [label],
                "boundingBox": {"left": x, "top": y, "width": r - x, "height": b - y},
            }
            for label, x, y, r, b in boxes
        ]
        asset = {"name": quote(name), "path": f"file:D:/yard/{quote(name)}", "size": size, "state": 1 + bool(boxes)}
        return {"asset": asset, "regions": regions}

    return write(folder / "yard-export.json", {"assets": {name: labels(name, each) for name, each in SCENES.items()}})


def labelme_xml(folder):
    write_pictures(folder)
    for name, boxes in reversed(SCENES.items()):
        objects = "".join(
            f"<object><name>{label}</name><deleted>0</deleted><polygon>"
            + "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in ((left, top), (right, top), (right, bottom)))
            + "</polygon></object>\n"
            for label, left, top, right, bottom in boxes
        )
        size = f"<imagesize><nrows>{HEIGHT}</nrows><ncols>{WIDTH}</ncols></imagesize>"
        text = f"<annotation>\n<filename>{escape(name)}</filename>\n{size}\n{objects}</annotation>\n"
        path = write(folder / f"{stem(name)}.xml", text)
    return path


def edge_impulse(folder):
    write_pictures(folder / "training")
    boxes = {name: [{"label": label, **xywh(*edges)} for label, *edges in each] for name, each in SCENES.items()}
    labels = {"version": 1, "type": "bounding-box-labels", "boundingBoxes": boxes}
    return write(folder / "training" / "bounding_boxes.labels", labels)


def createml(folder):
    write_pictures(folder)

    def box(label, x, y, r, b):
        return {"label": label, "coordinates": xywh(x, y, r, b) | {"x": (x + r) / 2, "y": (y + b) / 2}}

    entries = [{"imagefilename": name, "annotation": [box(*each) for each in boxes]} for name, boxes in SCENES.items()]
    return write(folder / "annotations.json", entries)


def hugging_face(folder):
    write_pictures(folder)
    write(folder / "classes.txt", "\n".join(CLASSES))

    def objects(boxes):
        return {"bbox": [[*xywh(*b[1:]).values()] for b in boxes], "categories": [CLASSES.index(b[0]) for b in boxes]}

    lines = (json.dumps({"file_name": name, "objects": objects(boxes)}) + "\n" for name, boxes in SCENES.items())
    return write(folder / "metadata.jsonl", "".join(lines))


def open_images(folder):
    write_pictures(folder / "data")
    write_table(folder / "metadata" / "classes.csv", [[f"/m/0{at}", label] for at, label in enumerate(CLASSES)])
    rows = [["ImageID", "LabelName", "XMin", "XMax", "YMin", "YMax"]]
    for name, boxes in SCENES.items():
        cells = [[f"/m/0{CLASSES.index(c)}", x / WIDTH, r / WIDTH, y / HEIGHT, b / HEIGHT] for c, x, y, r, b in boxes]
        rows += [[stem(name), *each] for each in cells or [[""] * 5]]
    return write_table(folder / "labels" / "detections.csv", rows)


def keras_yolo(folder):
    write_pictures(folder)
    write(folder / "_classes.txt", "\n".join(CLASSES))
    lines = (
        name + "".join(f" {x},{y},{r},{b},{CLASSES.index(label)}" for label, x, y, r, b in boxes) + "\n"
        for name, boxes in reversed(SCENES.items())
    )
    return write(folder / "_annotations.txt", "".join(lines))


def dota(folder):
    write_pictures(folder / "images")
    for name, boxes in reversed(SCENES.items()):
        rows = (f"{x} {y} {r} {y} {r} {b} {x} {b} {label} 0\n" for label, x, y, r, b in boxes)
        path = write(folder / "labelTxt" / f"{stem(name)}.txt", "imagesource:drone\ngsd:0.1\n" + "".join(rows))
    return path


def mot(folder):
    """Not among the WRITERS, as it cannot mark background."""
    write_pictures(folder / "img1")
    write(folder / "gt" / "labels.txt", "\n".join(CLASSES))
    rows = (
        f"{frame},{track},{x},{y},{r - x},{b - y},1,{CLASSES.index(label) + 1},1.0\n"
        for frame, name in enumerate(sorted(SCENES, key=natural_order), 1)
        for track, (label, x, y, r, b) in enumerate(SCENES[name], 1)
    )
    return write(folder / "gt" / "gt.txt", "".join(rows))


# Each returns the path of one label file that has boxes.
WRITERS = [
    *(coco, voc, yolo, cvat, labelme, label_studio, imglab, kitti, csv, csv_without_header, opencv),
    *(label_studio_csv, via, via_csv, vott, labelme_xml, edge_impulse, createml, hugging_face, open_images),
    *(keras_yolo, dota),
]
