"""Pages for `services.reports`."""
