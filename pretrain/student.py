"""Pretraining's loss: the head's, for each class and for any object, plus the distance from the teacher's features."""

import cv2
import numpy as np

from exdet_trainer.channels.fitting import Fitter
from exdet_trainer.channels.head import Cells
from exdet_trainer.channels.mosaics import Mosaic
from exdet_trainer.network.tensors import Tensors

# The tensors that predict the teacher, their strides, and their weights, which give the head most of the gradient.
PREDICTIONS = (-6, 16, 0.02), (-4, 32, 0.04)


class Student(Fitter):
    """Its last class is any object."""

    def wanted_outputs(self, class_ids: np.ndarray) -> list[np.ndarray]:
        return [class_ids, np.full(len(class_ids), self.classes - 1)]

    def set_errors(self, tensors: Tensors, cells: Cells, mosaic: Mosaic) -> None:
        super().set_errors(tensors, cells, mosaic)
        for tensor, stride, weight in PREDICTIONS:
            for tile in mosaic.tiles:
                assert tile.source.features is not None
                features = tile.source.features.astype(np.float32)
                left, top, right, bottom = (round(edge / stride) for edge in tile.area)
                centres = (np.indices((right - left, bottom - top)).T + np.array([left, top]) + 0.5) * stride
                in_photo = (centres - tile.transform[:, 2]) @ np.linalg.inv(tile.transform[:, :2]).T
                shares = in_photo / tile.source.image.shape[1::-1]
                x, y = np.moveaxis(shares * features.shape[1::-1] - 0.5, 2, 0).astype(np.float32)
                wanted = cv2.remap(features, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                is_photo = ((shares > 0) & (shares < 1)).all(axis=2, keepdims=True)
                area = 0, slice(top, bottom), slice(left, right)
                tensors.gradients[tensor][area] = weight * is_photo * (tensors.values[tensor][area] - wanted)
