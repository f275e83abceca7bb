"""Statistics, inter-annotator agreement and suggestion bias."""
