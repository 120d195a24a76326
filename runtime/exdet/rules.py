"""Numbers that decide what a model finds, shared by the kernels and the ONNX graph. A change alters every model."""

from exdet.abi import BOX_SHIFT, MAX_SIDE

CELL_NOISE = 2  # added to a cell's mean before its logarithm, so that flat areas stay quiet
WINDOWS_PER_PROPOSAL = 48
PEAKS_PER_PROPOSAL = 4  # bounds the work on a frame that is all clutter
LONGEST_FRAME = 4  # times its short side; a longer one is a strip, whose objects do not grow with its length
SOFT_PROPOSALS = 8192  # the most that clutter can cause
CELLS_PER_PROPOSAL = 16  # the same for the learned channels, where many cells propose each object
FINEST_STEP = 1024  # in 4096ths of a pixel: the learned channels enlarge a frame four times at most
COARSEST_STEP = (1 << 17) - 1  # times a side, this still fits 32 bits
AMPLE_HEIGHT = 64  # in pixels of their input: an object needs no more
LEAST_VOTER = -32  # in eighths of log-odds: a cell of their head that scores less has no say in a box, nor gets any
NEARNESS_WEIGHT, LEAD_SHIFT = 2, 5  # of a cell's vote on an edge: see docs/file-format.md
HEIGHT_SLACK = 64  # in 256ths: they propose boxes this much outside the heights that were asked for
FRAME_GAIN = 16  # of brightness in their input, in 32nds
# A byte b of their head puts an edge 2**(b / EDGE_STEPS + LOWEST_EDGE) - 0.5 strides outwards from its cell's centre.
EDGE_STEPS, LOWEST_EDGE, EDGE_SHIFT = 20, -1.5, 8
EDGE_DISTANCES = tuple(round((2 ** (b / EDGE_STEPS + LOWEST_EDGE) - 0.5) * (1 << EDGE_SHIFT)) for b in range(128))
PATCH_CENTRE = 64
PATCH_SPREAD = 20  # the mean absolute deviation that brightness is scaled to
LEAST_SPREAD = 3  # keeps a flat patch's noise small
COLOUR_GAIN = 24  # in 32nds
MAX_BOX_DELTA = 400  # in 1024ths of a side; under half, so that a box cannot turn inside out
BOX_REACH = 2 * MAX_SIDE << BOX_SHIFT  # keeps poses within int32
SAME_BOX_IOU = 614  # boxes with an IoU of this many 1024ths are one object, whatever their classes
VOTE_SHIFT = 16  # a vote is a confidence in 256ths
NEVER_REACHED = (1 << 31) - 1  # a score that stands for a limit which a model does not have
