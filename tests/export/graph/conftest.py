import numpy as np
import onnxruntime
import pytest

from exdet_export.graph.build import build_graph
from exdet_export.graph.plan import Search


class Client:
    """A graph on onnxruntime, beside the detector that it was built from."""

    def __init__(self, detector, size=(320, 240), min_size=None, max_size=None, threshold=0):
        self.detector, self.search = detector, Search(*size, min_size, max_size, threshold)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.graph = build_graph(detector.model, self.search).SerializeToString()
        self.session = onnxruntime.InferenceSession(self.graph, options)

    def __call__(self, frame):
        return self.session.run(["boxes", "scores", "class_ids"], {"image": frame})

    def agreed(self, frames):
        """The class of every detection, once the graph and the runtime have given the very same ones."""
        class_ids = []
        for frame in frames:
            found = self.detector(frame, self.search.min_size, self.search.max_size, self.search.threshold)
            for ours, theirs in zip(self(frame), (found.xyxy, found.confidence, found.class_id), strict=True):
                np.testing.assert_array_equal(ours, theirs)
            class_ids += found.class_id.tolist()
        return class_ids


@pytest.fixture(scope="session")
def client():
    return Client
