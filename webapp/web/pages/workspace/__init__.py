"""Pages for `services.workspace`."""
