"""Models with a replica axis, and the one sweep that trains them."""
