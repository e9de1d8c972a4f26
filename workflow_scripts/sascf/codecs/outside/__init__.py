"""Codecs from outside the package: a Python function, a program, or a transformers model."""
