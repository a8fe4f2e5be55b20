"""`to_onnx`. The graph is recorded on the arrays of ndonnx."""
