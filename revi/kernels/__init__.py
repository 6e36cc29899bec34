"""Compiled code. A kernel trusts its caller's checks, and is written once for every ball."""
