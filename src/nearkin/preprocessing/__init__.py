"""Scaling, batches, projection, and the weighing and joining of views."""
