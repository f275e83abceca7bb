"""Replications of published methods for Thai named entity recognition."""
