"""StarryGazer: dense depth from a photo and sparse points."""
