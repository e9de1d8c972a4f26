"""The classifiers of the RVC study, which read features."""
