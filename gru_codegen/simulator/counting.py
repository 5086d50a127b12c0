"""Makes a kernel's source count its own scalar arithmetic, for the timing model.

Each statement of a device function first reports how many operators and member accesses it has. The count comes from
the text, so it is the same with every compiler and on every host. All lines keep their numbers.
"""

import re
from collections import defaultdict
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<skipped>//[^\n]*|/\*.*?\*/|^[ \t]*\#(?:\\\n|[^\n])*)
    |"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w.']*|\w+
    |->|::|\+\+|--|&&|\|\||<<=?|>>=?|[-+*/%&|^<>=!]=|\S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_CONSTANT = re.compile(r"k[A-Z]\w*|\d.*|sizeof")
_OPERATORS = {"++", "--", "?", "[", "&&", "||", "==", "!=", "<=", ">=", "<<", "+", "-", "/", "%", "|", "^"}
_OPERATORS |= {f"{each}=" for each in ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")}
# Without a space on each side, these belong to a template, a pointer or a reference.
_SPACED_OPERATORS = {"<", ">", ">>", "*", "&"}
_PRODUCTS = {"*", "/", "%"}
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class _Token(NamedTuple):
    text: str
    start: int
    end: int


def with_counts(source: str) -> str:
    """Source that is not well formed is left for the compiler to report."""
    counter = _Counter(source)
    try:
        counter.read_functions()
    except IndexError:
        return source
    places = sorted(counter.insertions)
    pieces = (source[start:end] + counter.insertions[end] for start, end in zip([0, *places], places, strict=False))
    return "".join(pieces) + source[max(places, default=0) :]


class _Counter:
    """Each method reads one construct from the token at `at`, and returns the place of the token after it."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = [_Token(each[0], *each.span()) for each in _TOKEN.finditer(source) if not each["skipped"]]
        self.words = [token.text for token in self.tokens]
        self.insertions: dict[int, str] = defaultdict(str)

    def read_functions(self) -> None:
        at, on_device = 0, False
        while at < len(self.words):
            word = self.words[at]
            if on_device and word == "{" and self.words[at - 1] in (")", "}", "const", "noexcept"):
                at, on_device = self._statement(at), False
            else:
                on_device = word in ("__aicore__", "__global__") or (on_device and word != ";")
                at = self._group(at) if on_device else at + 1

    def _statement(self, at: int) -> int:
        word = self.words[at]
        if word == "{":
            at += 1
            while self.words[at] != "}":
                at = self._statement(at)
            return at + 1
        if word in ("for", "while"):
            end = self._group(at + 1)
            return self._body(end, self._operators(at, end) + 1)
        if word == "do":
            return self._past(self._body(at + 1, 2), ";")
        if word in ("if", "switch"):
            is_constant = self.words[at + 1] != "("  # `if constexpr`, or a macro that stands for it
            end = self._group(at + 1 + (self.words[at + 1] == "constexpr"))
            self._report(self.tokens[at].start, 0 if is_constant else self._operators(at, end) + 1)
            end = self._body(end)
            return self._body(end + 1) if self.words[end] == "else" else end
        if word in ("case", "default"):
            return self._past(at, ":")
        end = self._past(at, ";")
        if not {"constexpr", "static_assert"} & {word, self.words[at + 1]}:
            self._report(self.tokens[at].start, self._operators(at, end))
        return end

    def _body(self, at: int, each_pass: int = 0) -> int:
        if self.words[at] == "{":
            self._report(self.tokens[at].end, each_pass)
            return self._statement(at)
        self.insertions[self.tokens[at].start] += "{"
        self._report(self.tokens[at].start, each_pass)
        end = self._statement(at)
        self.insertions[self.tokens[end - 1].end] += "}"
        return end

    def _group(self, at: int) -> int:
        """One token, or a bracket with all that it encloses."""
        depth = _NESTING.get(self.words[at], 0)
        while depth > 0:
            at += 1
            depth += _NESTING.get(self.words[at], 0)
        return at + 1

    def _past(self, at: int, last: str) -> int:
        while self.words[at] not in (last, "}"):
            at = self._group(at)
        return at + (self.words[at] == last)

    def _operators(self, start: int, end: int) -> int:
        return sum(
            (self._is_operator(at) and not self._is_folded(at)) or self._is_member(at) for at in range(start, end)
        )

    def _is_member(self, at: int) -> bool:
        """A field or a data member, which may have to be loaded or stored. Of `a.b.c`, only the last counts."""
        before, word, after = self.words[at - 1 : at + 2]
        named = before in (".", "->") or (word.endswith("_") and not word.startswith("_"))
        return named and after not in ("(", ".", "->", "<") and word != "template"

    def _is_operator(self, at: int) -> bool:
        word, start, end = self.tokens[at]
        if word in _SPACED_OPERATORS:
            return self.source[start - 1].isspace() and self.source[end].isspace()
        return word in _OPERATORS

    def _is_folded(self, at: int) -> bool:
        """Whether it joins two constants, neither of which is first a factor of something else."""
        outer_left, left, word, right, outer_right = self.words[at - 2 : at + 3]
        if word in ("?", "[") or not (_CONSTANT.fullmatch(left) and _CONSTANT.fullmatch(right)):
            return False
        return word in _PRODUCTS or not _PRODUCTS & {outer_left, outer_right}

    def _report(self, place: int, operators: int) -> None:
        if operators:
            self.insertions[place] += f"ascend_sim::Count({operators}); "
