"""Several laws hidden in one table: finding them and labelling the rows."""
