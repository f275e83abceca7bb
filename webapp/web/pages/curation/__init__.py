"""Pages for `services.curation`."""
