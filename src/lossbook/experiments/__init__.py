"""Protocols, peers and test families. Each experiment returns tidy tables."""
