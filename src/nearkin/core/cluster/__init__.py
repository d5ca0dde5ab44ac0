"""K-means, and measures of a clustering that need no labels."""
