"""Examines a machine, and tests its device. torch and the device are touched only in child processes."""
