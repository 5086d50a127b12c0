"""What a kernel should produce, one layer at a time: from PyTorch's own GRU, or from a loop over single steps."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ..spec.gates import GATE_OUTPUTS, TAPE_FORMAT
from .inputs import DROPOUT, Sample
from .step import attended, next_state, step_values
from .tape import tape_of, undecided

_PARAMETERS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")


def reference(sample: Sample, dtype: torch.dtype = torch.float64, tape_format: int = TAPE_FORMAT) -> dict[str, Tensor]:
    """Every tensor that a kernel of the variant writes or needs, by argument label and in the kernel's layout."""
    config, backward = sample.variant.config, sample.variant.features.backward
    h0 = torch.zeros_like(sample.grad_hn) if sample.h0 is None else sample.h0
    given = {"x": sample.x, "h0": h0, **sample.parameters}
    given |= {each.name: sample.token_inputs[each.name] for each in sample.variant.token_inputs if each.differentiable}
    leaves = {name: tensor.detach().to(dtype).requires_grad_(backward) for name, tensor in given.items()}
    ways = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[config.direction]

    x, states, steps, layer_inputs = leaves["x"], [], [], []
    for layer in range(config.layers):
        outputs = []
        for sublayer, reverse in enumerate(ways, layer * len(ways)):
            weights = {name: leaves[f"{name}[{sublayer}]"] for name in _PARAMETERS[: 4 if config.bias else 2]}
            if sample.variant.token_inputs or config.recurrence.given() or sample.own_step:
                steering = {**sample.token_inputs, **leaves, "running": sample.running}
                y, hn, previous = _loop_sublayer(x, leaves["h0"][sublayer], weights, sample, steering, reverse=reverse)
            else:
                y, hn = _run_sublayer(x, leaves["h0"][sublayer], weights, sample.lengths, reverse=reverse)
                previous = _previous_states(y, leaves["h0"][sublayer], sample.lengths, reverse=reverse)
            outputs.append(y)
            states.append(hn)
            steps.append(step_values(x, previous, weights, config.recurrence))
        x = torch.cat(outputs, dim=2)
        if layer < len(sample.dropout_masks):
            x = x * sample.dropout_masks[layer] / (1 - DROPOUT)
        layer_inputs.append(sample.tokens(x))

    found = {"y": sample.tokens(x), "hn": torch.stack(states), "layer_inputs": torch.stack(layer_inputs)[:-1]}
    variant, running = sample.variant, sample.running[:, :, None, None]
    found["tape"] = torch.stack([sample.tokens(tape_of(each, variant, tape_format) * running) for each in steps])
    found["undecided"] = torch.stack([sample.tokens(undecided(each, variant)) for each in steps])
    for name in GATE_OUTPUTS:
        found[f"gate_{name}"] = torch.stack([sample.tokens(each[name], time_major=True) for each in steps])
    if backward:
        loss = (x * sample.grad_y).sum() + (found["hn"] * sample.grad_hn).sum()
        gradients = torch.autograd.grad(loss, list(leaves.values()))
        found |= {f"grad_{name}": gradient for name, gradient in zip(leaves, gradients, strict=True)}
        found |= {name: sample.tokens(found[name]) for name in ("grad_x", "grad_attention") if name in found}
    return {name: tensor.detach() for name, tensor in found.items()}


def stepped_from(sample: Sample, y: Tensor) -> Tensor:
    """For one forward layer: each step in fp64, starting from `y`, a kernel's (T, B, H) output, at the step before."""
    h0 = torch.zeros_like(y[0]) if sample.h0 is None else sample.h0[0]
    previous = _previous_states(y.double(), h0.double(), sample.lengths, reverse=False)
    weights = [tensor.double() for tensor in sample.parameters.values()]
    return torch.gru_cell(sample.x.double().flatten(0, 1), previous.flatten(0, 1), *weights).view_as(y)


def _run_sublayer(
    x: Tensor, h0: Tensor, weights: dict[str, Tensor], lengths: Tensor, *, reverse: bool
) -> tuple[Tensor, Tensor]:
    """nn.GRU runs in reverse only as the second half of a bidirectional layer."""
    hidden, suffixes = h0.shape[1], ["_l0", "_l0_reverse"][: 1 + reverse]
    module = nn.GRU(x.shape[2], hidden, bias="bias_ih" in weights, bidirectional=reverse, device="meta")
    named = {name + suffix: tensor for suffix in suffixes for name, tensor in weights.items()}
    arguments = (pack_padded_sequence(x, lengths), h0.expand(len(suffixes), -1, -1))
    y, hn = torch.func.functional_call(module, named, arguments)
    return pad_packed_sequence(y)[0][:, :, -hidden:], hn[-1]


def _previous_states(y: Tensor, h0: Tensor, lengths: Tensor, *, reverse: bool) -> Tensor:
    first_step = lengths - 1 if reverse else torch.zeros_like(lengths)
    is_first = torch.arange(len(y)).unsqueeze(1) == first_step
    return torch.where(is_first.unsqueeze(2), h0, y.roll(-1 if reverse else 1, dims=0))


def _loop_sublayer(
    x: Tensor,
    h: Tensor,
    weights: dict[str, Tensor],
    sample: Sample,
    steering: dict[str, Tensor],
    *,
    reverse: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """y, hn and the state that each step starts from, where nn.GRU cannot serve."""
    outputs, previous = {}, {}
    for step in reversed(range(len(x))) if reverse else range(len(x)):
        running = steering["running"][step, :, None]
        if "reset" in steering:
            h = torch.where(steering["reset"][step, :, None] & running, 0, h)
        attention = steering["attention"][step, :, None] if "attention" in steering else None
        previous[step] = h
        if sample.own_step:
            moved = attended(h, sample.own_step(x[step], h, *weights.values()), attention)
        else:
            moved = next_state(x[step], h, weights, sample.variant.config.recurrence, attention)
        h, outputs[step] = torch.where(running, moved, h), moved * running
    y, starts = (torch.stack([found[step] for step in range(len(x))]) for found in (outputs, previous))
    return y, h, starts
