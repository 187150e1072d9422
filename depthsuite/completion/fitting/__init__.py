"""Fits of a prior to sparse points, with nothing to learn."""
