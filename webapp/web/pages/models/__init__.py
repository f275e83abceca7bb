"""Pages for `services.models`."""
