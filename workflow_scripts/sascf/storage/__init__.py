"""Files, tables, digests and downloads."""
