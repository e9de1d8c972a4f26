"""What the workflow's rules run: one module per stage, and one function per rule."""
