"""Training, versions and online learning of a project's model."""
