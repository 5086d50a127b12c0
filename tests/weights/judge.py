"""What a loaded module is, as a plain loop. Most tests judge a reader by it, because each kernel takes a build."""

import pytest
import torch

from gru_codegen import ConfigError, load_gru
from gru_codegen.verify.step import next_state


@torch.no_grad()
def looped(module, x, hx=None):
    """The module's y and hn, in fp64 and then rounded."""
    state = {name: tensor.double() for name, tensor in module.state_dict().items()}
    y = x.double().transpose(0, 1) if module.batch_first else x.double()
    ways = [False, True] if module.bidirectional else [bool(module.config and module.config.direction == "reverse")]
    h0 = state.get("stored_state", y.new_zeros(1)) if hx is None else hx.double()
    h0, hn = h0.expand(module.num_layers * len(ways), y.shape[1], module.hidden_size), []
    running = (torch.arange(len(y))[:, None] < state.get("stored_lengths", len(y))).unsqueeze(2)
    for layer in range(module.num_layers):
        outputs = y.new_zeros(*y.shape[:2], len(ways), module.hidden_size)
        for way, backwards in enumerate(ways):
            end, h = f"_l{layer}{'_reverse' * way}", h0[len(hn)]
            weights = {name.removesuffix(end): tensor for name, tensor in state.items() if name.endswith(end)}
            for step in range(len(y))[:: -1 if backwards else 1]:
                h = torch.where(running[step], next_state(y[step], h, weights, module.recurrence.plain()), h)
                outputs[step, :, way] = h * running[step]
            hn.append(h)
        y = outputs.flatten(2)
    return (y.transpose(0, 1) if module.batch_first else y).to(x.dtype), torch.stack(hn).to(x.dtype)


def refusal(path, *arguments, **options):
    with pytest.raises(ConfigError) as caught:
        load_gru(path, *arguments, **options)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value).removeprefix(f"{path}: ")
