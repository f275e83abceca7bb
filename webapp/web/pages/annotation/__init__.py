"""Pages for `services.annotation`."""
