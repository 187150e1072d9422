"""Building blocks that both methods' networks share."""
