"""The result files, and the safe writing of a folder."""
