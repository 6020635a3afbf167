"""What any chapter needs: its page and parameters, the look of its figures, verdicts, and the cache."""
