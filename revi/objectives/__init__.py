"""What a solve asks for. Each objective is one file, which gets a candidate and proves it."""
