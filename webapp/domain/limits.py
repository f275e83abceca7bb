"""Limits that storage and the interfaces share."""

MAX_ID = 2**31 - 1
