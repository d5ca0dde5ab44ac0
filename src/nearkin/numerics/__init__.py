"""Linear algebra, neighbours, k-means and sparse graphs, on plain arrays."""
