"""Storage and retrieval of documents and sentences."""
