"""Numbers that decide what a model finds, shared by the kernels and the ONNX graph. A change alters every model."""

from exdet.abi import BOX_SHIFT, MAX_SIDE

CELL_NOISE = 2  # added to a cell's mean before its logarithm, so that flat areas stay quiet
WINDOWS_PER_PROPOSAL = 48
PEAKS_PER_PROPOSAL = 4  # bounds the work on a frame that is all clutter
PATCH_CENTRE = 64
PATCH_SPREAD = 20  # the mean absolute deviation that brightness is scaled to
LEAST_SPREAD = 3  # keeps a flat patch's noise small
COLOUR_GAIN = 24  # in 32nds
MAX_BOX_DELTA = 400  # in 1024ths of a side; under half, so that a box cannot turn inside out
BOX_REACH = 2 * MAX_SIDE << BOX_SHIFT  # keeps poses within int32
SAME_BOX_IOU = 614  # boxes with an IoU of this many 1024ths are one object, whatever their classes
VOTE_SHIFT = 16  # a vote is a confidence in 256ths
