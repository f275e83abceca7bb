"""Transformer embeddings and the classifier head on top of them."""
