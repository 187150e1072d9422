"""The depth of glass, which a sensor misses or sees through."""
