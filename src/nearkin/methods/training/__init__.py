"""The training loop that ACTIVE and CCGC share. It needs PyTorch, and their models do not."""
