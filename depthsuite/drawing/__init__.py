"""Pictures of depth, and plots."""
