"""Immutable, citable versions of a corpus."""
