"""The command line and the build behind it."""
