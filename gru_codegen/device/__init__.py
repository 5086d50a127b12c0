"""Kernels on torch's tensors: torch_npu, the launch, timing and dtypes."""
