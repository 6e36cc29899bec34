"""Each ball's worst case of one row. `backup/balls.py` has the contract."""
