"""The one way in: files and frames as a data set."""
