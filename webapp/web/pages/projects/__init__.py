"""Pages for `services.projects`."""
