"""Warns of the gaps that a document has where a computed value could not be worked out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from tree.compiler import Compiled
from tree.deliverables.blank_results import blank_results
from tree.deliverables.evaluation import Evaluation
from tree.deliverables.spec import Spec
from tree.errors import Refused


def printed_blanks(
    spec: Spec, evaluation: Evaluation, rules: Compiled, reads: Callable[[Evaluation], object]
) -> Iterator[str]:
    """`reads` gives the document's text. A value counts unless that would be the same with it. It blocks."""
    blanks = dict(blank_results(spec, evaluation.fields, rules))
    as_it_is = reads(evaluation) if blanks else None
    for name, warning in blanks.items():
        table, _, key = name.rpartition(".")
        trial = {key: "2000-01-01" if spec.by_name()[name].type == "date" else "1"}
        values = {**trial, **evaluation.values}
        if isinstance(rows := evaluation.values.get(table), list):
            values = {**evaluation.values, table: [trial | row for row in rows]}
        with suppress(Refused):
            if reads(replace(evaluation, values=values)) == as_it_is:
                continue
        yield warning
