"""Redoes published experiments on the timing model: `python -m benchmarks.calibration`."""
