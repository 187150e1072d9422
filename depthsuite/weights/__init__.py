"""Networks' weights on disk: checkpoints, exports and those that ship here."""
