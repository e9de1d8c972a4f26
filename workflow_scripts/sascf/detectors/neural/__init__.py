"""The neural detector: the early layers of a pretrained speech model, and a linear head."""
