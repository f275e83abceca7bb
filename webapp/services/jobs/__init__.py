"""Background jobs in child processes."""
