"""A weight for each training row."""
