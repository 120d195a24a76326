"""Synthetic labelled pictures, so that tests need no outside data."""

import json

import cv2
import numpy as np

CLASS_NAMES = ["ring", "tower"]


def draw_object(image, class_id, box, rng):
    left, top, right, bottom = (int(edge) for edge in box)
    centre, half = ((left + right) // 2, (top + bottom) // 2), ((right - left) // 2, (bottom - top) // 2)
    light, dark = rng.integers(170, 256, 3).tolist(), rng.integers(0, 60, 3).tolist()
    if class_id == 0:
        for share, colour in ((1, dark), (0.7, light), (0.35, dark)):
            cv2.ellipse(image, centre, (int(share * half[0]), int(share * half[1])), 0, 0, 360, colour, -1, cv2.LINE_AA)
    else:
        for band, y in enumerate(np.linspace(top, bottom, 6)[:-1].astype(int)):
            cv2.rectangle(image, (left, y), (right - 1, bottom - 1), light if band % 2 else dark, -1)


def background(rng, width=320, height=240):
    image = cv2.resize(rng.integers(60, 200, (6, 8, 3), np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(width * height // 4000):
        start = rng.integers(0, (width, height))
        end, colour = start + rng.integers(-50, 50, 2), rng.integers(0, 256, 3).tolist()
        (cv2.line if rng.random() < 0.6 else cv2.rectangle)(image, start.tolist(), end.tolist(), colour, 2)
    return image


def scene(seed, classes=1, width=320, height=240, objects=2):
    """A BGR picture, its boxes and their classes: rings are square, towers tall, and both 44 to 90 pixels high."""
    rng = np.random.default_rng(seed)
    image, boxes, class_ids = background(rng, width, height), [], []
    for column in range(objects):
        class_id, room = int(rng.integers(classes)), width // objects
        tall = int(rng.integers(44, min(90, room, height)))
        wide = tall // 2 if class_id else tall
        left, top = column * room + int(rng.integers(room - wide + 1)), int(rng.integers(height - tall + 1))
        boxes.append([left, top, left + wide, top + tall])
        class_ids.append(class_id)
        draw_object(image, class_id, boxes[-1], rng)
    noise = rng.normal(0, 3, image.shape)
    return np.clip(image + noise, 0, 255).astype(np.uint8), np.array(boxes, float).reshape(-1, 4), np.array(class_ids)


def write_coco(folder, seeds, classes=1, name="train.json", zoom=1):
    """Save scenes as a COCO set, and return its label file."""
    folder.mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for seed in seeds:
        image, boxes, class_ids = scene(seed, classes)
        image, boxes = cv2.resize(image, None, fx=zoom, fy=zoom), boxes * zoom
        cv2.imwrite(str(folder / f"{seed}.png"), image)
        images.append({"id": seed, "file_name": f"{seed}.png", "width": image.shape[1], "height": image.shape[0]})
        for (left, top, right, bottom), class_id in zip(boxes.tolist(), class_ids.tolist(), strict=True):
            box = [left, top, right - left, bottom - top]
            annotations.append({"id": len(annotations), "image_id": seed, "category_id": class_id, "bbox": box})
    categories = [{"id": index, "name": CLASS_NAMES[index]} for index in range(classes)]
    (folder / name).write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return folder / name
