"""Trained networks as files to deploy."""
