"""The CUDA backend: the lowered graph's steps as Triton kernels, on ragged batches. Importing it needs Triton."""
