"""Pages for `services.import_export`."""
