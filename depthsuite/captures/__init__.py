"""From a user's files to frames: cameras, projection and pairing."""
