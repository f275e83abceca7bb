"""The data directory, its database and its backups."""
