"""Each method's losses and steps, as functions on arrays."""
