"""CCGC: two encoders of smoothed features, contrasted on confident clusters."""
