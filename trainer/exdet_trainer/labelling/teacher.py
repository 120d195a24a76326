"""A large detector, through `transformers`, that labels pictures in place of a person."""

from collections.abc import Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any

import numpy as np
from PIL import Image

from exdet.errors import ExdetError
from exdet_trainer.data.wording import class_key, listed
from exdet_trainer.labelling.labels import Box, overlaps

THRESHOLD = 0.7
DOUBTFUL = 0.5  # from this share of the threshold, a box is saved as neither object nor background
DUPLICATE_IOU = 0.7
# The DETR family's checkpoints name their ResNet as timm does, which needs torchvision. transformers has the same one.
RESNET_NAMES = {
    r"\.model\.conv1\.": ".model.embedder.embedder.convolution.",
    r"\.model\.bn1\.": ".model.embedder.embedder.normalization.",
    **{
        rf"\.model\.layer{stage + 1}\.(\d+)\.{theirs}\.": rf".model.encoder.stages.{stage}.layers.\1.{ours}."
        for stage in range(4)
        for theirs, ours in {
            **{f"conv{at + 1}": f"layer.{at}.convolution" for at in range(3)},
            **{f"bn{at + 1}": f"layer.{at}.normalization" for at in range(3)},
            r"downsample\.0": "shortcut.convolution",
            r"downsample\.1": "shortcut.normalization",
        }.items()
    },
}
RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class Teacher:
    """`name` is a model on huggingface.co, or its folder. No code that comes with a model is run."""

    def __init__(self, name: str, class_names: Sequence[str], threshold: float = THRESHOLD) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise ExdetError(
                '--teacher needs PyTorch and transformers: run `pip install ".[teacher]"` in exdet\'s folder'
            )
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            self._classes = _wanted(config.id2label, class_names, name)
            self._processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
            self._model = _loaded(transformers, name, config)
        except (OSError, ValueError, ImportError, RuntimeError) as error:
            reason = " ".join(str(error).split())[:300]
            raise ExdetError(f"cannot load {name} as an object detector: {reason}") from error
        self._threshold = threshold

    def __call__(self, image: np.ndarray) -> list[Box]:
        import torch

        with torch.inference_mode():
            inputs = self._processor(images=Image.fromarray(image[..., ::-1]), return_tensors="pt")
            [found] = self._processor.post_process_object_detection(
                self._model(**inputs), threshold=DOUBTFUL * self._threshold, target_sizes=[image.shape[:2]]
            )
        rows = zip(*(found[name].tolist() for name in ("scores", "labels", "boxes")), strict=True)
        boxes: list[Box] = []
        for score, class_id, edges in sorted(rows, reverse=True):
            if label := self._classes.get(class_id):
                box = Box(label, tuple(edges), score, ignore=score < self._threshold)
                if overlaps([box], [each for each in boxes if each.label == label])[0] < DUPLICATE_IOU:
                    boxes.append(box)
        return boxes


def _wanted(known: dict[int, str], class_names: Sequence[str], teacher: str) -> dict[int, str]:
    """The user's names, by the teacher's ids."""
    wanted, keys = {class_key(name): name for name in class_names}, {class_key(name): name for name in known.values()}
    if missing := [name for key, name in wanted.items() if key not in keys]:
        near = [keys[key] for key in get_close_matches(class_key(missing[0]), keys)]
        hint = f"did you mean {' or '.join(near)}?" if near else f"it knows {listed(sorted(keys.values()), 100)}"
        raise ExdetError(f"{teacher} has no class {missing[0]}; {hint}")
    return {class_id: wanted[class_key(name)] for class_id, name in known.items() if class_key(name) in wanted}


def _loaded(transformers: Any, name: str, config: Any) -> Any:
    backbone, options = getattr(config, "backbone_config", None), {}
    depths = RESNET_DEPTHS.get(getattr(backbone, "backbone", ""))
    if backbone and depths and not getattr(config, "dilation", False):
        stages = [f"stage{index}" for index in backbone.out_indices]
        config.backbone_config = transformers.ResNetConfig(depths=depths, out_features=stages)
        options["key_mapping"] = RESNET_NAMES
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(
        name, config=config, trust_remote_code=False, output_loading_info=True, **options
    )
    if report["missing_keys"]:  # which would be left random
        raise ValueError(f"it lacks the weights {listed(sorted(report['missing_keys']), 2)}")
    return model.eval()
