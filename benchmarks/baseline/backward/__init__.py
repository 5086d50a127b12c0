"""A backward pass of our own with the structure of the vendor's (hicann/ops-nn, rnn/gru_grad), to compare times with.

Kept: layers and directions run in turn, each after launches that slice h0, dhn and, with two directions, dy. More
launches join a layer's input, round each product, add the directions' dx and swap the axes of batch-first data. Each
step has three barriers of all vector cores and a request to the cube cores with its reply. It reloads W_hh, stores six
gate gradients and the previous state, and passes the carried gradient through global memory twice. Then come dW_ih,
dW_hh and dx, one after another and each with its whole depth on one core, and two more passes for the biases.

Kinder: the vendor casts every fp16 tensor to fp32 first and multiplies in fp32, and this one multiplies in the dtype.
It gets both weights transposed for free, so that their rows are whole lines of GM. The gates use all vector cores and
double-buffered tiles, with one wave of loads and no pipe drains. The biases are summed in tiles, where the vendor loads
one row at a time. A request is a bare flag, the outputs get no last copy, and a launch starts only the cores that pay.
It takes bf16. In a training step, the forward baseline saves no gates.

`results.compute` gives the gradients. A config's precision and tiling are ignored. Nothing here has run on a device.
"""

from benchmarks.baseline.backward.call import model_time, modelled_us

__all__ = ["model_time", "modelled_us"]
