"""From a call's tensors to a kernel: the checks, the two passes, and emitted folders."""
