"""Evaluation: entity metrics, confusion matrices, resampling statistics and inter-annotator agreement."""
