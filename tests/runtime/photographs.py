"""Real photographs that scikit-image ships, and a detector that finds plenty in them."""

import skimage.data

import exdet
from exdet.model import Model


def photograph(name):
    return getattr(skimage.data, name)()[..., ::-1].copy()


def lenient(model):
    """A copy that rejects few candidates early, so that threshold 0 leaves many boxes to compare."""
    gates, stages = model["cascade_stages"].copy(), model["stages"].copy()
    gates["reject_below"], stages["reject_below"] = 0.9 * gates["reject_below"], -(2**31)
    return Model.assemble(model.header, {**model.sections, "cascade_stages": gates, "stages": stages}, model.about)


def lenient_pedestrian():
    return exdet.Detector(lenient(exdet.load("pedestrian").model))
