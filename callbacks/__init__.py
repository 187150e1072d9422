"""Callbacks that record, show and protect a run."""
