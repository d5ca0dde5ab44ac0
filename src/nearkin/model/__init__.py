"""What a fit leaves, and all that predicts."""
