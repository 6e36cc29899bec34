"""The model as users hold it: known, simulated or estimated, and policies for it."""
