"""A GRU of our own with the structure of the vendor's (hicann/ops-nn, rnn/gru), to compare modelled times with.

Kept: layers and directions run in turn. Each launches two weight passes, a slice of h0, the recurrence and a slice
for hn, and more launches join the directions and hn and swap the axes of batch-first data. The recurrence projects
all of its input first. Each step has three barriers of all vector cores and a request to the cube cores with its
reply, reloads W_hh, passes the gates through global memory, and stores the state there twice, rounded to the dtype.

Kinder: the gates use all vector cores and double-buffered tiles, with one wave of loads where the vendor has four,
and no pipe drains or row-by-row casts. A request is a bare flag. The weight passes copy without transposing, the
outputs get no last copy, one buffer serves every step's product, and a launch starts only the cores that pay. It
takes bf16. Harsher in one point: the simulator has no bias table, so the vector cores add the biases.

`results.compute` gives y and hn. A config's precision and tiling are ignored. Nothing here has run on a device.
"""

from benchmarks.baseline.call import launches
from benchmarks.baseline.timing import model_time, modelled_us

__all__ = ["launches", "model_time", "modelled_us"]
