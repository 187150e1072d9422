"""One module a command. Each has ``add_arguments`` and ``run``, and imports its work lazily."""
