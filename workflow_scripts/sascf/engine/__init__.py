"""Inference for convolutional audio networks, on torch and NumPy alone.

A network is a tree of `Layer`s, and every layer runs in two ways. `stock` uses PyTorch's ordinary operators on whole
tensors: the GPU path, and the baseline of tests and benchmarks. `stream` passes cache-sized tiles along: the CPU path.
"""
