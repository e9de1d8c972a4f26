"""One thin module per command line, and under `jobs` one function per rule."""
