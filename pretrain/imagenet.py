"""The trunk that pretraining starts from: an ImageNet classifier, pruned to our widths."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from exdet_export.network import Layer, Network
from exdet_trainer.channels.mosaics import fill_inputs

# MobileNetV3 without its gates and hard swishes, so that every operation is one of ours.
CLASSIFIER, NORM_EPSILON = "timm/tf_mobilenetv3_small_minimal_100.in1k", 1e-3
BLOCKS, HALVING = ("1.0", "1.1", "2.0", "2.1", "2.2", "3.0", "3.1", "4.0", "4.1", "4.2"), ("1.0", "2.0", "4.0")
# Our channels for each of its widths: multiples of 16, and fewer in the last blocks, to keep the file small.
WIDTHS = {24: 32, 40: 48, 72: 64, 88: 80, 120: 112, 576: 448}
SIDE = 224
Filters = tuple[torch.Tensor, torch.Tensor]  # weights as PyTorch orders them, and biases


def _classifier() -> list[tuple[Layer, Filters]]:
    """Its convolutions down to stride 32, with batch normalisation folded in."""
    state, found = load_file(hf_hub_download(CLASSIFIER, "model.safetensors")), []

    def add(convolution: str, norm: str, stride: int = 1, relu: bool = True, skip: int = 0) -> None:
        weights = state[f"{convolution}.weight"]
        scale = state[f"{norm}.weight"] / (state[f"{norm}.running_var"] + NORM_EPSILON).sqrt()
        biases = state[f"{norm}.bias"] - scale * state[f"{norm}.running_mean"]
        outputs, inputs, kernel, _ = weights.shape
        layer = Layer(len(found), outputs, kernel, stride, kernel // 2, inputs == 1, relu, skip)
        found.append((layer, (weights * scale[:, None, None, None], biases)))

    add("conv_stem", "bn1", stride=2)
    add("blocks.0.0.conv_dw", "blocks.0.0.bn1", stride=2)
    add("blocks.0.0.conv_pw", "blocks.0.0.bn2", relu=False)
    for block in BLOCKS:
        name, start = f"blocks.{block}", len(found)
        add(f"{name}.conv_pw", f"{name}.bn1")
        add(f"{name}.conv_dw", f"{name}.bn2", stride=1 + (block in HALVING))
        add(f"{name}.conv_pwl", f"{name}.bn3", relu=False, skip=0 if block.endswith("0") else start)
    return found


def _response(layer: Layer, filters: Filters, tensors: list[torch.Tensor]) -> torch.Tensor:
    groups = layer.outputs if layer.depthwise else 1
    response = functional.conv2d(tensors[layer.source], *filters, layer.stride, layer.padding, groups=groups)
    return response + tensors[layer.skip] if layer.skip else response


def _rows(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.movedim(1, -1).flatten(0, -2)


def _activated(layer: Layer, response: torch.Tensor) -> torch.Tensor:
    return response.relu() if layer.relu else response


def _spread(response: torch.Tensor) -> torch.Tensor:
    return response.std((0, 2, 3))


def _telling_channels(values: torch.Tensor, readers: torch.Tensor, count: int) -> torch.Tensor:
    """Greedily, the channels from which `values @ readers` is best predicted."""
    covariance, importance, chosen = torch.cov(_rows(values).T).double(), (readers @ readers.T).double(), []
    for _ in range(count):
        gains = ((importance @ covariance) * covariance).sum(0) / (covariance.diag() + 1e-6)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= torch.outer(covariance[best], covariance[best]) / (covariance[best, best] + 1e-9)
    return torch.tensor(sorted(chosen))


def _kept_channels(classifier: list[tuple[Layer, Filters]], responses: list[torch.Tensor]) -> list[torch.Tensor]:
    """For each layer. Depthwise layers and skips tie layers into groups, which keep the same channels."""
    groups: list[int] = []
    for index, (layer, _) in enumerate(classifier):
        groups.append(groups[layer.source - 1] if layer.depthwise else groups[layer.skip - 1] if layer.skip else index)
    kept = {}
    for group, last in {group: index for index, group in enumerate(groups)}.items():
        layer = classifier[last][0]
        width, readers = WIDTHS.get(layer.outputs, layer.outputs), torch.eye(layer.outputs)
        if last + 1 < len(classifier):
            reader = classifier[last + 1][1][0] / (_spread(responses[last + 1]) + 1e-2)[:, None, None, None]
            readers = reader.transpose(0, 1).flatten(1)
        chosen = _telling_channels(_activated(layer, responses[last]), readers, min(width, layer.outputs))
        kept[group] = chosen[torch.arange(width) % len(chosen)]  # a wider layer starts with some channels twice
    return [kept[group] for group in groups]


@torch.inference_mode()
def imagenet_trunk(images: list[np.ndarray]) -> Network:
    """Each layer is fitted to the classifier's responses on these photos, scaled to a standard deviation of one."""
    squares = np.array([cv2.resize(image, (SIDE + 2, SIDE + 2), interpolation=cv2.INTER_AREA) for image in images])
    inputs = np.empty((len(squares), SIDE // 2 + 1, SIDE // 2 + 1, 6), np.float32)
    for own, square in zip(inputs, squares, strict=True):
        fill_inputs(own, square)
    classifier, responses = _classifier(), []
    theirs = [torch.tensor(squares[:, 1:-1, 1:-1, ::-1] / 127.5 - 1).float().movedim(-1, 1)]
    for layer, filters in classifier:
        responses.append(_response(layer, filters, theirs))
        theirs.append(_activated(layer, responses[-1]))

    ours, layers, weights, biases = [torch.tensor(inputs).movedim(-1, 1)], [], [], []
    scales: list[torch.Tensor] = []
    for (layer, filters), response, kept in zip(
        classifier, responses, _kept_channels(classifier, responses), strict=True
    ):
        layer, spread = replace(layer, outputs=len(kept)), _spread(response[:, kept])
        scales.append(scales[layer.skip - 1] if layer.skip else 1 / (spread + 0.05 * spread.mean()))
        wanted = response[:, kept] * scales[-1][:, None, None]
        if not layers:  # two of our positions cover its three pixels
            layer = replace(layer, kernel=2, stride=1, padding=0)
        if layer.depthwise:
            own = filters[0][kept] * (scales[-1] / scales[-2])[:, None, None, None]
            filters = own, _rows(wanted - _response(layer, (own, torch.zeros(len(own))), ours)).mean(0)
        else:
            filters = _least_squares(layer, ours[-1], wanted - ours[layer.skip] if layer.skip else wanted)
        ours.append(_activated(layer, _response(layer, filters, ours)))
        layers.append(layer)
        weights.append(filters[0].permute(2, 3, 1, 0).flatten(0, 2).numpy())
        biases.append(filters[1].numpy())
    return Network(tuple(layers), weights, biases)


def _least_squares(layer: Layer, source: torch.Tensor, wanted: torch.Tensor) -> Filters:
    windows = _rows(functional.unfold(source, layer.kernel, padding=layer.padding, stride=layer.stride))
    targets, centre = _rows(wanted), windows.mean(0)
    windows = windows - centre
    gram = (windows.T @ windows).double()
    gram += 1e-3 * gram.diag().mean() * torch.eye(len(gram))
    solution = torch.linalg.solve(gram, (windows.T @ targets).double()).float()
    return solution.T.reshape(layer.outputs, -1, layer.kernel, layer.kernel), targets.mean(0) - centre @ solution
