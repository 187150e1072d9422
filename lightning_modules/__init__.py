"""Thin LightningModules. Networks and losses are passed in."""
