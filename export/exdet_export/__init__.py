"""From a trained classifier to a flat model, an ONNX graph or a device bundle."""
