"""ONNX files of any model, made by translating the program that JAX traces."""
