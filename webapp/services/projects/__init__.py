"""Projects, their members and their guidelines."""
