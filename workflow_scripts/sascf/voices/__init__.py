"""Voice conversion: RVC, and a retrieval converter that needs no weights. `registry` is the way in."""
