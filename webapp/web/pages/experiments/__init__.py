"""Pages for `services.experiments`."""
