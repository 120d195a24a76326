"""A model as one self-contained ONNX graph. Each step restates, exactly, the kernel of the same name in the runtime."""

from exdet_export.graph.export import export_onnx

__all__ = ["export_onnx"]
