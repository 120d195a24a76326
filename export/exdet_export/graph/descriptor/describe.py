"""Turn patches into descriptors: with the model's learned filters, or in a fixed way."""

from exdet.errors import ExdetError
from exdet.layout import REGION_BYTES, Descriptor
from exdet.model import Model
from exdet_export.graph.descriptor.patch import Patches
from exdet_export.graph.descriptor.regions import mean_directions, pooled_channels
from exdet_export.graph.layers import run_layers
from exdet_export.graph.tensor import Tensor
from exdet_export.layers import stored_layers


def describe(patches: Patches, model: Model) -> Tensor:
    """float32 (count, regions, REGION_BYTES)."""
    match model.header["descriptor"]:
        case Descriptor.LEARNED:
            size = model.header["patch_height"] // 2, model.header["patch_width"] // 2
            layers = stored_layers(model["layers"], model["weights"], model["factors"])
            grid, _ = run_layers(patches.packed(), size, layers)[-1]
        case Descriptor.DIRECTIONS:
            grid = mean_directions(patches, model.header)
        case Descriptor.CHANNELS:
            grid = pooled_channels(patches, model.header)
        case _:
            raise ExdetError(
                "an SFEC model has no ONNX form, as ONNX has no distance transform for its edge maps;"
                " export it for a device, or train with another method"
            )
    return grid.transpose(0, 2, 3, 1).reshape(0, model.header["descriptor_bytes"] // REGION_BYTES, REGION_BYTES)
