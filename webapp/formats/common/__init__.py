"""Parsers and helpers that several formats share."""
