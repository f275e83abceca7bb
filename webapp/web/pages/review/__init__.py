"""Pages for `services.review`."""
