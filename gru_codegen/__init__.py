"""Generates, builds and runs fused GRU kernels for Huawei Ascend A2/A3."""
