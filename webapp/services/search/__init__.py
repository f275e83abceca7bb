"""Text search and the concordance."""
