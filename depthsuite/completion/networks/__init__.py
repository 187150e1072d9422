"""Refiners, and the baselines that share their interface."""
