"""Spans, records, entity types and the review state machine. No I/O."""
