"""Pages for `services.corpus`."""
