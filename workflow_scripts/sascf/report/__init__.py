"""One self-contained page about a build: its findings, figures and tables."""
