"""The command line, recipes, studies, sweeps and reports."""
