"""Features, classifiers, metrics and live scoring."""
