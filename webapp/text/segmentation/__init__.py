"""Segmentation of Thai text into pieces, syllables, words and sentences."""
