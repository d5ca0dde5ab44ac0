"""A module per file format, and the steps that turn what they read into a study."""
