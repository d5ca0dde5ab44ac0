"""How unlike the fitted samples a new sample is, and which samples have nothing to go by."""
