"""Annotation error detection: ranks the likely errors and likely metonyms of a corpus for review."""
