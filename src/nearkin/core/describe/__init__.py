"""What a cluster is like: the sums behind markers, and profiles."""
