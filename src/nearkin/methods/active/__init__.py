"""ACTIVE: autoencoders for partial views, trained on transferred neighbour graphs."""
