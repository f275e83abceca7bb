"""Pages for `services.accounts`."""
