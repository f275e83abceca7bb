"""Boilerplate rules, duplicates and samples."""
