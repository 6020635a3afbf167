"""Generated data sets, and loaders for the real ones."""
