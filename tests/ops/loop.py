"""The judge of the per-token inputs: a plain loop in fp64, one row and one step at a time."""

import torch
from torch import nn

from tests.ops.models import assert_accurate, assert_gradients, stock_twin


def loop(stock, x, h0, lengths=None, reset=None, attention=None):
    """What `stock`, an nn.GRU in fp64, would give if it took these keywords. It draws the same dropout mask."""
    if stock.batch_first:
        x, reset, attention = (None if each is None else each.transpose(0, 1) for each in (x, reset, attention))
    (steps, batch, _), directions, states = x.shape, 1 + stock.bidirectional, []
    for layer in range(stock.num_layers):
        x = nn.functional.dropout(x, stock.dropout, stock.training) if layer else x
        y = x.new_zeros(steps, batch, directions, stock.hidden_size)
        for direction in range(directions):
            sublayer = layer * directions + direction
            for row in range(batch):
                h, length = h0[sublayer, row], steps if lengths is None else int(lengths[row])
                for step in reversed(range(length)) if direction else range(length):
                    if reset is not None and reset[step, row]:
                        h = torch.zeros_like(h)
                    change = torch.gru_cell(x[step, row][None], h[None], *stock.all_weights[sublayer])[0] - h
                    y[step, row, direction] = h = h + (change if attention is None else attention[step, row] * change)
                states.append(h)
        x = y.flatten(2)
    return x.transpose(0, 1) if stock.batch_first else x, torch.stack(states).view_as(h0)


def trained(run, parameters, x, h0, **keywords):
    """(y, hn) and every gradient by name."""
    given = {"x": x, "h0": h0, **keywords}
    leaves = {name: each.detach().requires_grad_() for name, each in given.items() if each.is_floating_point()}
    given |= leaves
    torch.manual_seed(1)
    outputs = run(given.pop("x"), given.pop("h0"), **given)
    generator, leaves = torch.Generator().manual_seed(0), leaves | dict(parameters)
    loss = sum(
        (each * (torch.randint(-16, 17, each.shape, generator=generator) / 16).to(each)).sum() for each in outputs
    )
    gradients = torch.autograd.grad(loss, list(leaves.values()), materialize_grads=True)
    return outputs, dict(zip(leaves, gradients, strict=True))


def assert_trains_like_the_loop(module, x, h0, **keywords):
    stock, dtype = stock_twin(module), x.dtype
    outputs, gradients = trained(module, module.named_parameters(), x, h0, **keywords)
    wide = {name: each.double() if each.is_floating_point() else each for name, each in keywords.items()}
    exact, exact_gradients = trained(
        lambda *tensors, **more: loop(stock, *tensors, **more),
        stock.named_parameters(),
        x.double(),
        h0.double(),
        **wide,
    )
    assert_accurate(outputs, exact, dtype)
    assert_gradients(gradients, exact_gradients, dtype)
    return outputs, gradients
