"""Pages for `services.releases`."""
