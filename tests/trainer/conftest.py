import cv2
import numpy as np
import pytest

import scenes


@pytest.fixture(scope="session")
def crops():
    """450 noisy crops, and their labels: 0 for background, 1 for rings and 2 for towers."""
    rng, pictures, labels = np.random.default_rng(0), [], np.arange(450) % 3
    for label in labels:
        picture = scenes.background(rng, 160, 160)[50:98, 50:98].copy()
        if label:
            drawn = picture.copy()
            scenes.draw_object(drawn, label - 1, np.array([6, 6, 42, 42]) + rng.integers(-4, 5, 4), rng)
            picture = cv2.addWeighted(picture, 0.7, drawn, 0.3, 0)
        pictures.append(np.clip(picture + rng.normal(0, 12, picture.shape), 0, 255))
    return np.array(pictures, np.uint8), labels
