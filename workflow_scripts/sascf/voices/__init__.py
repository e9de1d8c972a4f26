"""Voice conversion: RVC, and a retrieval converter that needs no weights. `conversion` is the way in."""
