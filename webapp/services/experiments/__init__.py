"""Published experiments and annotation simulation."""
