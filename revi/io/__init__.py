"""Sources of models, and the formats that they are saved in."""
