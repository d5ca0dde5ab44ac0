"""What a raw table or array is: a view, a graph or a long table, and which way up."""
