"""A fitted model as a list of general steps, which every method shares."""
