import re

from gru_codegen.verify import cann_bench
from tests.cli.conftest import PER_TOKEN


def test_prints_the_errors_of_each_output(cli):
    result = cli("verify --hidden 32 --schedule paired --seq 5 --batch 3")
    assert result.code == 0
    assert "PASS  gru_fp16_h32_i32, T=5, B=3" in result.out
    assert re.findall(r"^ +(\w+) +error .* MERE .* MARE", result.out, re.MULTILINE) == ["y", "hn"]


def test_per_token_inputs_are_built_and_verified(cli):
    variant, name = f"--hidden 32 --schedule paired {PER_TOKEN}", "gru_fp16_h32_i32_lengths_reset_attention"
    assert f"Built {name} for sim" in cli("build --target sim", variant).out
    assert f"PASS  {name}, T=5" in cli("verify --seq 5 --batch 1", variant).out


def test_suite_counts_its_cases(cli, monkeypatch):
    cases = cann_bench.cases()
    monkeypatch.setattr(cann_bench, "cases", lambda: [cases[0], cases[19]])
    result = cli("verify --suite cann-bench")
    assert result.code == 0
    assert result.out.endswith("2 of 2 cases passed\n")


def test_a_harmless_edit_passes(cli, edited):
    assert cli("verify --sources", edited("InitSocState();", "InitSocState(); PipeBarrier<PIPE_ALL>();")).code == 0


def test_an_edit_may_include_a_new_header(cli, edited):
    folder = edited('#include "gru_tiling.h"', '#include "mine.h"')
    (folder / "mine.h").write_text('#include "gru_tiling.h"\n')
    assert cli("verify --flush-subnormals --sources", folder).code == 0


def test_an_edit_that_changes_the_result_fails(cli, edited):
    result = cli("verify --sources", edited("(p.temporary, p.hn, 2.0f", "(p.temporary, p.hn, 2.1f"))
    assert result.code == 1
    assert "<- wrong" in result.out


def test_an_edit_that_leaves_a_hazard_fails_with_its_line_and_buffer(cli, edited):
    result = cli("verify --sources", edited("Handoff<HardEvent::MTE2_V>(kExchangeEvent + turn.slot);", ""))
    assert result.code == 1
    assert re.search(r"hazard: gru_\w+\.(asc|h):\d+: .*product", result.err, re.DOTALL)


def test_an_edit_that_does_not_compile_shows_the_compilers_words(cli, edited):
    result = cli("verify --sources", edited("gates_.Update(", "gates_.Updaet("))
    assert result.code == 1
    assert "Updaet" in result.err
