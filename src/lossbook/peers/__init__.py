"""Other people's methods, which the studies race."""
