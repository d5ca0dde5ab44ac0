"""Clusters that follow a few known labels, on top of any method's fit."""
