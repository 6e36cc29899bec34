"""What a model is made of: names, listed outcomes, and their one path of validation."""
