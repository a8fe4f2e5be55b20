"""Handing a model over: as a file of its own, as an ONNX graph, or as SQL."""
