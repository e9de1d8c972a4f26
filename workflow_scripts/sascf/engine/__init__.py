"""Inference for convolutional audio networks.

A network is a tree of `layers`, which say what to compute and never where. One of the `backends` runs it on clips of
any lengths. docs/engine.md explains how.
"""
