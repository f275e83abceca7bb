"""Adjudication, approval, corrections and history."""
