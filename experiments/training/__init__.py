"""From the arguments of a trainer command to a finished run."""
