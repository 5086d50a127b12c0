"""Reads what PyTorch saves."""
