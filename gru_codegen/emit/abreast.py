"""Lets chains of vector instructions that do not depend on each other share their barriers.

    {% abreast %} ... {% beside %} ... {% endabreast %}

Each chain is written as if it ran alone. The text has the first stage of each, a barrier, the second of each, and so
on, and ends with a barrier. A stage costs about the same with one instruction as with three.
"""

import re
from collections.abc import Callable
from itertools import zip_longest

from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser

_NEXT_CHAIN = "\0"
_BARRIER = re.compile(r"^ *PipeBarrier<PIPE_V>\(\);\n", re.MULTILINE)


class Abreast(Extension):
    tags = {"abreast"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line, body = parser.stream.current.lineno, []
        while next(parser.stream).value != "endabreast":
            body += parser.parse_statements(("name:beside", "name:endabreast"))
            body.append(nodes.Output([nodes.TemplateData(_NEXT_CHAIN)]))
        return nodes.CallBlock(self.call_method("_merged"), [], [], body, lineno=line)

    def _merged(self, caller: Callable[[], str]) -> str:
        chains = [_BARRIER.split(chain) for chain in caller().split(_NEXT_CHAIN)]
        stages = [stage for stage in map("".join, zip_longest(*chains, fillvalue="")) if stage]
        indent = stages[0][: -len(stages[0].lstrip())] if stages else ""
        return "".join(f"{stage}{indent}PipeBarrier<PIPE_V>();\n" for stage in stages)
