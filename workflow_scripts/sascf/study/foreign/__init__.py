"""Anyone's labelled feature table, as a sample for the study."""
