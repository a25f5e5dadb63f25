"""Devices, batching, quantisation, and the torch and ONNX Runtime back ends."""
