"""From tidy results to intervals, verdicts, tables and figures."""
