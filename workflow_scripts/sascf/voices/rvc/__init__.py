"""Retrieval-based Voice Conversion, as its WebUI runs it. `pipeline` joins the parts."""
