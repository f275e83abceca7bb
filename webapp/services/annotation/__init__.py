"""The annotation loop: the queue, saves, splits and joins."""
