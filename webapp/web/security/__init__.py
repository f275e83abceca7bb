"""Authentication, access control and request guards."""
