"""The HTTP and HTTPS servers."""
