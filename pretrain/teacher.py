"""DINOv2's view of each photo, which the base learns to predict: it says far more about a photo than its boxes do."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel

from exdet_trainer.data import Photo

TEACHER = "facebook/dinov2-small"
TOKEN_SIDE, TOKENS = 14, 320
COMPONENTS = 64
SAMPLED_PHOTOS = 200  # from which the principal components come
MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's, in RGB


def teacher_features(photos: Sequence[Photo]) -> list[np.ndarray]:
    """For each photo, (rows, columns, COMPONENTS) float16 with a mean square of about one."""
    model = AutoModel.from_pretrained(TEACHER).eval()

    @torch.inference_mode()
    def tokens(photo: Photo) -> np.ndarray:
        zoom = (TOKENS / (photo.width * photo.height)) ** 0.5
        columns, rows = (max(round(side * zoom), 2) for side in (photo.width, photo.height))
        image = cv2.resize(photo.read(), (TOKEN_SIDE * columns, TOKEN_SIDE * rows), interpolation=cv2.INTER_AREA)
        pixels = torch.tensor((image[..., ::-1] / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None].float()
        return model(pixels).last_hidden_state[0, 1:].numpy().reshape(rows, columns, -1)

    sampled = map(tokens, photos[:: len(photos) // SAMPLED_PHOTOS + 1])
    sample = np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in sampled])
    centre, (variances, directions) = sample.mean(axis=0), np.linalg.eigh(np.cov(sample.T))
    variances, directions = variances[: -COMPONENTS - 1 : -1], directions[:, : -COMPONENTS - 1 : -1]
    # Half whitened, so that the few strongest components are not all that is learned.
    projection = (directions / variances**0.25 / np.sqrt(np.sqrt(variances).mean())).astype(np.float32)
    return [((tokens(photo) - centre) @ projection).astype(np.float16) for photo in tqdm(photos, "teacher")]
