"""convert() and revert()."""

import copy
import pickle
import warnings
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize

from gru_codegen import GRU, ConfigError, GRUCell, GRUConfig, Recurrence, convert, revert, save_config
from tests.ops.models import (
    DEEP,
    HIDDEN,
    INPUT,
    Net,
    Operators,
    assert_accurate,
    assert_identical,
    deep,
    exact_outputs,
    plain,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RELU = Recurrence(activation="relu")
RELEASED_FOLDER = Path(__file__).parents[1] / "released/fixtures/inference"


class Custom(nn.GRU):
    pass


def tuned(**changes):
    return GRUConfig(**{"hidden": HIDDEN, "input": INPUT, "tiling": {"schedule": "vector", "batch": 3}, **changes})


def test_convert_swaps_every_gru_and_keeps_parameters_hooks_and_mode():
    shared, calls = plain(nn.GRU).eval(), []
    shared.register_forward_hook(lambda *_: calls.append(1))
    model = nn.ModuleDict({"a": shared, "b": nn.ModuleList([deep(nn.GRU), shared, nn.LSTM(2, 2), Custom(2, 2)])})
    parameters, x = list(model.parameters()), torch.randn(4, 3, INPUT)
    with pytest.warns(UserWarning, match=r"passed by model.b.3: Custom is a subclass"):
        assert convert(model) is model
    assert [type(module) for module in model["b"]] == [GRU, GRU, nn.LSTM, Custom]
    assert all(new is old for new, old in zip(model.parameters(), parameters, strict=True))
    with Operators() as seen:
        outputs = model["a"](x)
    assert_accurate(outputs, exact_outputs(shared, x))
    assert ("gru_codegen.gru" in seen.names, calls, model["a"].training) == (True, [1], False)


def test_convert_takes_a_bare_parametrised_gru():
    module, x = parametrizations.weight_norm(plain(nn.GRU), "weight_hh_l0"), torch.randn(4, 3, INPUT)
    assert isinstance(convert(module, state_dtype=torch.float32), GRU)
    assert module.state_dtype == torch.float32
    assert_accurate(module(x), exact_outputs(module, x))


def test_convert_changes_nothing_if_one_gru_is_too_large():
    model = nn.ModuleList([plain(nn.GRU), nn.GRU(4, 4096, device="meta")])
    with pytest.raises(ConfigError, match=r"cannot convert model.1: hidden.*2048, got 4096"):
        convert(model)
    assert [type(module) for module in model] == [nn.GRU, nn.GRU]


@pytest.mark.parametrize(("kind", "change", "other"), [(nn.GRU, convert, GRU), (GRU, revert, nn.GRU)])
def test_changing_a_parametrised_copy_leaves_the_original_alone(kind, change, other):
    original, x = parametrizations.weight_norm(plain(kind), "weight_hh_l0"), torch.randn(4, 3, INPUT)
    with torch.no_grad():
        before, twin = original(x), change(copy.deepcopy(original))
    assert parametrize.type_before_parametrizations(original) is kind
    assert_identical(original(x), before)
    assert_accurate(twin(x), exact_outputs(original, x))
    assert type(parametrize.remove_parametrizations(twin, "weight_hh_l0")) is other
    assert_identical(original(x), before)


def with_its_own_forward():
    module = plain(nn.GRU)
    module.forward = module.forward
    return module


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.LSTM(2, 2), "found no nn.GRU"),
        (lambda: nn.GRUCell(2, 2), "passed by model.0: .*cells=True"),
        (lambda: torch.jit.script(plain(nn.GRU)), "passed by model.0: .*TorchScript"),
        (lambda: torch.ao.nn.quantized.dynamic.GRU(2, 2), "passed by model.0: .*quantised"),
        (with_its_own_forward, "passed by model.0: its forward has been replaced"),
    ],
)
def test_convert_says_what_it_passes_by(make, message):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of what PyTorch has deprecated
        model = nn.Sequential(make())
    with pytest.warns(UserWarning, match=message):
        convert(model)
    assert "gru_codegen" not in str(model)


def test_a_printed_model_shows_which_modules_are_ours():
    model = convert(nn.Sequential(plain(nn.GRU), plain(nn.GRUCell)), state_dtype=torch.float32, cells=True)
    assert "(0): gru_codegen.GRU(6, 10, state_dtype=torch.float32)" in str(model)
    assert "(1): gru_codegen.GRUCell(6, 10, state_dtype=torch.float32)" in str(model)


def test_a_second_convert_applies_what_it_is_given_and_keeps_the_rest():
    module = convert(convert(plain(nn.GRU), configs=[tuned()]), state_dtype=torch.float32)
    assert (convert(module).state_dtype, module.config) == (torch.float32, tuned())


def test_an_fp32_state_takes_a_16_bit_first_state():
    module = plain(state_dtype=torch.float32).bfloat16().requires_grad_(False)
    x, h0 = torch.randn(4, 3, INPUT).bfloat16(), torch.randn(1, 3, HIDDEN).bfloat16()
    assert_identical(module(x, h0), module(x, h0.float()))


def test_each_module_takes_the_config_of_its_sizes_in_any_layout(tmp_path):
    for_deep = GRUConfig(hidden=DEEP, layers=2, direction="bidirectional", tiling={"halves": 1, "batch": 99})
    save_config(for_deep, tmp_path / "deep.toml")
    model = nn.ModuleList([deep(nn.GRU), plain(nn.GRU), nn.GRU(2, 2)])
    convert(model, configs=[tmp_path / "deep.toml", tuned(dtype="bf16"), tuned(dtype="fp32")])
    assert [module.config for module in model] == [for_deep.replace(batch_first=True), tuned(dtype="fp32"), None]
    x = torch.randn(3, 4, DEEP)
    with torch.no_grad():
        assert_accurate(model[0](x), exact_outputs(model[0], x))


def test_a_config_that_fits_no_module_or_ties_with_another_is_reported():
    for unused in (tuned(hidden=5), tuned(direction="reverse")):
        with pytest.warns(UserWarning, match=f"no module for the config with hidden={unused.hidden}, input=6"):
            assert convert(plain(nn.GRU), configs=unused).config is None
    with pytest.raises(ConfigError, match=r"cannot convert model\.gru: 2 of the configs match it equally well"):
        convert(Net(plain(nn.GRU)), configs=[tuned(), tuned(precision="fast")])
    with pytest.raises(TypeError, match="configs must hold GRUConfigs or paths of config files, got dict"):
        convert(plain(nn.GRU), configs={"hidden": HIDDEN})


def test_revert_gives_stock_modules_with_the_same_parameters():
    model = nn.ModuleList([plain(config=tuned(), state_dtype=torch.float32), plain(GRUCell)])
    model[0].weight_hh_l0 = nn.Parameter(torch.randn(3 * HIDDEN, HIDDEN))
    parameters, x = list(model.parameters()), torch.randn(4, 3, INPUT)
    assert revert(model) is model
    assert [type(module) for module in model] == [nn.GRU, nn.GRUCell]
    assert all(new is old for new, old in zip(model.parameters(), parameters, strict=True))
    assert b"gru_codegen" not in pickle.dumps(model)
    assert_accurate(model[0](x), exact_outputs(model[0], x))


FUNCTIONS = [{}, {"direction": "reverse"}, {"recurrence": RELU}, {"direction": "reverse", "recurrence": RELU}]


@pytest.mark.parametrize("own", FUNCTIONS, ids=str)
def test_a_module_takes_only_a_config_of_its_own_function(own):
    module, others = plain(config=tuned(**own)), [tuned(**each) for each in FUNCTIONS if each != own]
    with pytest.warns(UserWarning, match="no module for the config") as warned:
        assert convert(module, configs=others).config == tuned(**own)
    assert len(warned) == len(others)
    with pytest.warns(UserWarning, match="no module for the config"):
        convert(module, configs=[*others, tuned(**own, precision="fast")])
    assert module.config == tuned(**own, precision="fast")


@pytest.mark.parametrize("make", [lambda: plain(nn.GRU), lambda: plain(GRUCell, recurrence=Recurrence(clip=1))])
def test_convert_never_changes_a_recurrence(make):
    with pytest.warns(UserWarning, match=r"no module for the config .*Recurrence\(activation='relu'\)"):
        module = convert(make(), configs=tuned(recurrence=RELU))
    assert (module.config, module.recurrence.activation) == (None, "tanh")


@torch.no_grad()
def test_a_reverse_module_follows_its_layout_before_and_after_a_conversion():
    module, x = plain(config=tuned(direction="reverse")), torch.randn(4, 3, INPUT)
    y, hn = exact_outputs(module, x.flip(0))
    module.batch_first = True
    assert_accurate(module(x.transpose(0, 1)), (y.flip(0).transpose(0, 1), hn))
    convert(module, configs=tuned(direction="reverse", dtype="fp32"))
    assert_accurate(module(x.transpose(0, 1)), (y.flip(0).transpose(0, 1), hn))


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (GRU, {"config": tuned(direction="reverse")}, "reverse"),
        (GRU, {"recurrence": RELU}, "activation='relu'"),
        (GRUCell, {"config": tuned(recurrence=RELU)}, "activation='relu'"),
        (GRU, {"sources": RELEASED_FOLDER}, "sources"),
        (GRUCell, {"sources": RELEASED_FOLDER}, "sources"),
    ],
)
def test_revert_changes_nothing_if_results_could_change(kind, options, cause):
    model = nn.ModuleList([plain(), plain(kind, **options)])
    with pytest.raises(ConfigError, match=rf"cannot revert model\.1: .*{cause}"):
        revert(model)
    assert [type(module) for module in model] == [GRU, kind]


def test_revert_passes_a_subclass_by():
    class Mine(GRU):
        pass

    with pytest.warns(UserWarning, match="passed by model: Mine"):
        assert type(revert(plain(Mine))) is Mine
