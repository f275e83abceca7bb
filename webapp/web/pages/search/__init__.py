"""Pages for `services.search`."""
