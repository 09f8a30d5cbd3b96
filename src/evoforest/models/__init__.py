"""Fitted predictors as plain arrays, the model file and ONNX."""
