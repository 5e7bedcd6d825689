"""Generators of test modules. The same seed, or name and size, always gives the same text."""
