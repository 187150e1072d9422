"""What a run's folder holds, and what its results mean."""
