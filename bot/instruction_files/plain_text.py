"""The compiled rules as text for another chat product, which has none of Loadpath's tools."""

from dataclasses import replace

from tree.compiler import Compiled, is_large, layer_of

TOO_LONG = "Too long to include here: ask Loadpath about it."


def pasted(compiled: Compiled) -> str:
    return "\n\n".join(
        layer_of(
            replace(layer.home, deliverable=None),
            [replace(rule, text=TOO_LONG) if is_large(rule) else rule for rule in layer.rules],
        ).text
        for layer in compiled.layers
        if layer.rules or layer.home.template
    )
