"""The counts that a kernel's source is given before it is built for the simulator."""

import re

import pytest

from gru_codegen.simulator.counting import with_counts


def counted(body):
    text = with_counts(f"__aicore__ inline void F() {{ {body} }}")
    return re.sub(r"ascend_sim::Count\((\d+)\); ", r"<\1>", text)[len("__aicore__ inline void F() { ") : -2]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = b; a = b * c + d[e];", "a = b; <3>a = b * c + d[e];"),
        ("a = b * kRows * 2; a = kRows + 1;", "<1>a = b * kRows * 2; a = kRows + 1;"),
        ("a.b.c = d_; e->F(g_.h);", "<2>a.b.c = d_; <1>e->F(g_.h);"),
        ("a = b * kRows + 1;", "<2>a = b * kRows + 1;"),
        ("constexpr int kA = F(kB) + 1;", "constexpr int kA = F(kB) + 1;"),
        ("const T<U<V>>& a = G<float*>(&b);", "const T<U<V>>& a = G<float*>(&b);"),
        ('G("a + b"); /* c + d; */', 'G("a + b"); /* c + d; */'),
        ("for (int i = 0; i < n; ++i) { G(i); }", "for (int i = 0; i < n; ++i) {<3> G(i); }"),
        ("while (a) a -= 1;", "while (a) {<1><1>a -= 1;}"),
        ("if (a) b++; else if (c == d) { e--; }", "<1>if (a) {<1>b++;} else {<2>if (c == d) { <1>e--; }}"),
        ("if ASCEND_IS_AIC { a++; }", "if ASCEND_IS_AIC { <1>a++; }"),
        ("if constexpr (kA > F()) { a++; }", "if constexpr (kA > F()) { <1>a++; }"),
        ("do { a++; } while (a);", "do {<2> <1>a++; } while (a);"),
        ("switch (a) { case 1: b++; }", "<1>switch (a) { case 1: <1>b++; }"),
    ],
)
def test_each_statement_reports_its_operators(body, expected):
    assert counted(body) == expected


def test_only_the_bodies_of_device_functions_change():
    source = "#define A __aicore__ \\\n void F() { a++; }\n__aicore__ void G();\nint Host() { return a + b; }\n"
    assert with_counts(source) == source
    constructor = "struct S {\n__aicore__ S(int a) : b{a}, c(a) {\n d += a;\n}\n};"
    assert with_counts(constructor) == constructor.replace("d +=", "ascend_sim::Count(1); d +=")


def test_broken_source_is_left_for_the_compiler():
    source = "__aicore__ void F() { a++; if (b"
    assert with_counts(source) == source
