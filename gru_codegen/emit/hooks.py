"""Lets each optional part of a kernel keep its text in one template, wherever that text has to go.

{% hook NAME %}                          the block NAME of each template in `parts` that has one, in their order
{% hook NAME else %} ... {% endhook %}   the same, or this text if none has one
"""

from collections.abc import Callable

from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context


class Hooks(Extension):
    tags = {"hook"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        name = nodes.Const(parser.stream.expect("name").value)
        has_default = parser.stream.skip_if("name:else")
        default = parser.parse_statements(("name:endhook",), drop_needle=True) if has_default else []
        return nodes.CallBlock(
            self.call_method("_text", [name, nodes.DerivedContextReference()]), [], [], default, lineno=line
        )

    def _text(self, name: str, context: Context, caller: Callable[[], str]) -> str:
        parts = [part for part in map(self.environment.get_template, context["parts"]) if name in part.blocks]
        texts = ["".join(part.blocks[name](part.new_context(context.get_all()))) for part in parts]
        return "".join(texts) if parts else caller()
