"""Reads the GRU nodes of an ONNX model."""
