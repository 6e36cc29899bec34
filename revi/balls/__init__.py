"""Uncertainty sets: one file for each ball, with its class, its dual and its worst-case row."""
