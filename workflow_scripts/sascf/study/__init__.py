"""The classifier study: samples, folds, search and selection."""
