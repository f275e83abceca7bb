"""Helpers that pages and the API share."""
