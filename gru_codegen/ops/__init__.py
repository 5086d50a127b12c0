"""The PyTorch operators."""
