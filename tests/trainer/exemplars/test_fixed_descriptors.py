"""The descriptors that are not learned, against their definitions in real numbers."""

import cv2
import numpy as np
import pytest

from exdet.layout import DIRECTIONS, MATCH_UNITS, NO_DIRECTION, Descriptor
from exdet_export.cascade import StumpCascades, Window
from exdet_export.classifier import Classifier, Edges, Patch, Regions
from exdet_export.quantise import quantise
from exdet_trainer.exemplars.edges import edge_maps
from exdet_trainer.mining.patches import describe

WIDTH, HEIGHT = 24, 40
REACH, TURN, OUTLIER = 3.5, 45, 1 / 16


def model_with(fixed):
    return quantise(
        Classifier(["a"], StumpCascades.untrained([Window(6, 8, 4, 6, 30)]), Patch(WIDTH, HEIGHT, 2, 2), fixed=fixed)
    )


def edge_model(maps=None):
    maps = np.empty((0, WIDTH * HEIGHT, 2), np.uint8) if maps is None else maps
    return model_with(Edges(200, REACH, TURN, OUTLIER, maps))


def as_patches(pictures):
    blocks = np.reshape(pictures, (-1, HEIGHT // 2, 2, WIDTH // 2, 2)).transpose(0, 1, 3, 2, 4)
    blocks = blocks.reshape(-1, HEIGHT // 2, WIDTH // 2, 4)
    return np.concatenate([blocks, np.broadcast_to([50, 70], (*blocks.shape[:3], 2))], axis=3).astype(np.uint8)


def blobs(count):
    noise = np.random.default_rng(0).normal(size=(count, HEIGHT, WIDTH))
    return np.array([np.clip(64 + 250 * cv2.GaussianBlur(each, (0, 0), 2.5), 0, 127) for each in noise], np.uint8)


def slope(degrees):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    along = (x - 11.5) * np.cos(np.radians(degrees)) + (y - 19.5) * np.sin(np.radians(degrees))
    return np.rint(64 + 50 * np.tanh(along / 3))


def sobel(picture):
    return (cv2.Sobel(picture, cv2.CV_16S, *d, borderType=cv2.BORDER_REPLICATE) // 4 for d in ((1, 0), (0, 1)))


def edge_points(edge_map):
    """Their places, and their directions in degrees."""
    where = np.flatnonzero(edge_map[:, 0] == MATCH_UNITS)
    return np.stack(np.divmod(where, WIDTH), axis=1), edge_map[where, 1] * (180 / DIRECTIONS)


def turn_between(a, b):
    return np.abs((a - b + 90) % 180 - 90)


def one_way(ours, theirs):
    """A sum of Eq. 6, comparing every pair of edge pixels."""

    def h(x, c):
        return 1 - x / c if x < c else OUTLIER

    total = 0
    for place, direction in zip(*ours, strict=True):
        squared, other = min(zip(((theirs[0] - place) ** 2).sum(axis=1), theirs[1], strict=True))
        total += h(np.sqrt(squared), REACH) * h(turn_between(direction, other), TURN)
    return total


def test_the_edge_distance_is_equation_6():
    patches = as_patches(blobs(21))  # more than one batch
    maps = edge_maps(edge_model(), patches)
    found, points = describe(edge_model(maps), patches[:3])[:, :21] / 256, [edge_points(each) for each in maps]
    wanted = [[1 - (one_way(a, b) + one_way(b, a)) / (len(a[0]) + len(b[0])) for b in points] for a in points[:3]]
    np.testing.assert_allclose(found, wanted, atol=1.5 / 256)
    assert not found.diagonal().any()
    assert np.sort(found)[:, 1].min() > 0.5


def test_edges_are_thin_strong_and_face_their_gradient():
    picture = blobs(1)[0]
    places, directions = edge_points(edge_maps(edge_model(), as_patches(picture))[0])
    gx, gy = (each[tuple(places.T)].astype(int) for each in sobel(picture))
    assert len(places) > 50
    assert (gx**2 + gy**2).min() >= 200
    # Direction 0 is the step that ends at -45 degrees.
    assert turn_between(directions - 45 - 90 / DIRECTIONS, np.degrees(np.arctan2(gy, gx))).max() < 3.2
    line, _ = edge_points(edge_maps(edge_model(), as_patches(slope(0)))[0])
    assert line.tolist() == [[y, 11] for y in range(1, HEIGHT - 1)]


def test_a_blank_patch_is_far_from_every_exemplar():
    maps = edge_maps(edge_model(), as_patches(blobs(2)))
    assert describe(edge_model(maps), as_patches(np.full((HEIGHT, WIDTH), 64)))[0].min() >= 256 * (1 - OUTLIER)


@pytest.mark.parametrize("degrees", [2, 30, 88, 115, 170, 200, 300])
def test_the_distance_between_directions_is_their_angle(degrees):
    model = model_with(Regions(Descriptor.DIRECTIONS, 8, 8, 20))
    a, b = describe(model, as_patches([slope(20), slope(degrees)])).reshape(2, 5, 3, 16)[:, 2, 1].astype(int)
    assert np.abs(a - b).sum() * 90 / 32 == pytest.approx(turn_between(20, degrees), abs=180 / DIRECTIONS)


def test_only_regions_with_strong_edges_have_a_direction():
    picture = blobs(1)[0]
    regions = describe(model_with(Regions(Descriptor.DIRECTIONS, 4, 4, 400)), as_patches(picture)).reshape(10, 6, 16)
    energy = sum(each.astype(int) ** 2 for each in sobel(picture)).reshape(10, 4, 6, 4).mean(axis=(1, 3))
    assert 0.2 < (energy >= 400).mean() < 0.8
    np.testing.assert_array_equal((regions != NO_DIRECTION).all(axis=2), energy >= 400)


def test_pooled_channels_are_means_over_regions():
    picture = blobs(1)[0]
    regions = describe(model_with(Regions(Descriptor.CHANNELS, 8, 4)), as_patches(picture)).reshape(9, 5, 16)
    (gx, gy), angles = (each[..., None] for each in sobel(picture)), np.pi * np.arange(8) / 8
    along, aside = gx * np.cos(angles) + gy * np.sin(angles), gy * np.cos(angles) - gx * np.sin(angles)
    oriented = 4 * np.dstack([np.maximum(abs(along) - 2 * abs(aside), 0), abs(gx), abs(gy)])
    channels = np.dstack([as_patches(picture)[0].repeat(2, axis=0).repeat(2, axis=1), oriented])
    wanted = [[channels[y : y + 8, x : x + 8].mean(axis=(0, 1)) for x in range(0, 17, 4)] for y in range(0, 33, 4)]
    np.testing.assert_allclose(regions, wanted, atol=2.5)
