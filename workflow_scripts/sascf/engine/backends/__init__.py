"""The ways to run a network: `reference` on PyTorch's own operators, and one fast backend for each kind of device."""
