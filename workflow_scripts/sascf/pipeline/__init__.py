"""The workflow's side of the package: its config, layout and records, and one function per rule."""
