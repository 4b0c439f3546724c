"""What has changed under a document since its verdict was worked out: its rules, its checks, its sources."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from bot.commands.answers.cards import EDITED, DeliverableView, refresh_card
from bot.commands.context import Context
from bot.messages import listed
from storage import answers, deliverables
from storage.answers import Answer
from storage.documents.writers.stamp import OVERRULED
from tree.compiler import Compiled, compile_rules
from tree.deliverables.carried_values import restated
from tree.deliverables.evaluation import Evaluation, evaluate
from tree.deliverables.paper import task_of
from tree.deliverables.spec import Spec
from tree.keys import fold

_OUTCOME = " The verdict "
_VALUES = " Its values "  # in its place, for a document that has no verdict
_PENDING = f"{_OUTCOME}has yet to be worked out again."
_AGAIN = "Loadpath has checked the values again."
_OTHER_RESULTS = "stands, but not every check would come out as shown"
VERDICTS_KEPT = 10_000
_WORKED_OUT: dict[tuple[str, str], str] = {}  # this process's warnings, by revision and what has changed


class Changes(NamedTuple):
    """What has changed, in words, and all that is needed to evaluate the document again."""

    said: str
    before: Evaluation | None
    spec: Spec
    rules: Compiled
    then: Spec  # that the values were given under
    edited_from: int = 0  # for a submitted file, the revision whose values `before` holds

    def told_by(self, warning: str) -> bool:
        """Whether a warning is about just these changes."""
        about = warning.partition(_OUTCOME)[0].partition(_VALUES)[0].removeprefix(_AGAIN)
        return about == self.said and not warning.endswith(_PENDING)

    def at_once(self, known: str) -> str:
        """The `known` warning if it still holds, or else what can be said without slow work."""
        if self.told_by(known):
            return known
        return self.said + _PENDING if self.said else ""

    def warning(self) -> str:
        """With what the verdict would now be. It runs the firm's formulas, so it is slow work.

        It does so even if nothing has changed, since an earlier release may have judged wrongly.
        """
        if self.before is None:
            return self.said
        given = restated(self.then.fields, self.spec.fields, self.before.fields)
        after = evaluate(self.spec, given, self.rules)
        if not self.said and not disagreement(self.spec, self.before, after):
            return ""
        said = self.said or _AGAIN
        if not (self.before.verdict or after.verdict):
            return f"{said}{_VALUES}{self._of_values(self.before, after)}."
        if self.edited_from:
            unchecked = f"{said}{_OUTCOME}in this file was not checked, so check it yourself."
            if after.verdict in ("", "stopped", self.before.verdict):
                return unchecked
            values = f"Revision {self.edited_from}'s values, which this file may have changed,"
            return f"{unchecked} {values} would now be {after.verdict.upper()}."
        how = disagreement(self.spec, self.before, after, details=not self.said)
        return f"{said}{_OUTCOME}{how}.{_now_failing(after)}" if how else f"{said}{_OUTCOME}is not affected."

    def _of_values(self, before: Evaluation, after: Evaluation) -> str:
        if self.edited_from:
            return "were not checked in this file, so check them yourself"
        if after.faults or after.questions:
            return "would no longer make a document"
        is_same = _workings(self.spec, before) == _workings(self.spec, after)
        return "are not affected" if is_same else "would now give another computed value"


def _now_failing(found: Evaluation) -> str:
    failing = (" at ".join((one.check, *one.limits)) for one in found.results if one.outcome == "fail")
    checks = list(dict.fromkeys(failing))
    # An accepted copy repeats this, and may show only the rule versions that it was checked against.
    return re.sub(r" v[0-9]+\]", "]", f" It fails {listed(checks)}.") if checks else ""


def overruled(warning: str, is_recalled: bool) -> str:
    """What an accepted copy must say if it is signed over this warning, since it shows the old verdict."""
    outcome = warning.partition(_OUTCOME)[2]
    if not any(words in outcome for words in ("would now be", "could not be worked out", _OTHER_RESULTS)):
        return ""
    recalled = " This document had been recalled." if is_recalled else ""
    return f"{OVERRULED} about that day's rules and checks:{_OUTCOME}{outcome}{recalled}"


def disagreement(spec: Spec, before: Evaluation, after: Evaluation, details: bool = True) -> str:
    """How a second evaluation differs, as words to follow "The verdict". Empty if it does not."""
    if after.verdict != before.verdict:
        if after.verdict in ("", "stopped"):
            return "could not be worked out now"
        return f"would now be {after.verdict.upper()}"
    if after.faults or after.questions:
        return "stands, but these values would no longer make a document"
    if details and _workings(spec, before) != _workings(spec, after):
        return "stands, but a check or a computed value would now differ"
    return _OTHER_RESULTS if _not_passed(before) != _not_passed(after) else ""


def _not_passed(found: Evaluation) -> set[tuple[str, int, str]]:
    return {(one.check, one.row, one.outcome) for one in found.results if one.outcome != "pass"}


def _workings(spec: Spec, found: Evaluation) -> list[object]:
    worked: list[object] = [(result.check, result.row, result.outcome) for result in found.results]
    for one in spec.fields:
        value = found.values.get(one.key, "")
        if one.formula:
            worked.append(value)
        elif isinstance(value, list):
            worked += [row.get(column.key) for row in value for column in one.columns if column.formula]
    return worked


def changes_under(ctx: Context, found: DeliverableView, submitting: bool = False) -> Changes:
    """Finds the rules and checks that have changed since the document was made.

    A submitted file is held to those of the draft that it was edited from. With `submitting`, it is about a
    file that is to follow this revision.
    """
    org, basis = ctx.org, deliverables.basis(ctx.tx, found.deliverable)
    answer = found.answer if basis.id == found.answer.id else answers.get(ctx.tx, org.key, basis.id)
    assert answer  # a foreign key holds it
    task, then = task_of(org, basis.task), deliverables.spec_of(ctx.tx, basis)
    compiled, spec = compile_rules(org, org.nodes[basis.node], ctx.now, task), task.deliverable or then
    bearing = _bearing(ctx, found, answer, compiled, (then, spec))
    tested = "checks" if any(one.checks or one.criteria for one in (then, spec)) else "fields"
    said = [
        *_said("rules", _of_rules(ctx, answer, compiled, bearing)),
        *_said(tested, _of_checks(_tests(then), _tests(spec))),
    ]
    edited_from = basis.body.cover.revision if submitting or basis.id != found.answer.id else 0
    return Changes(" ".join(said), basis.body.evaluation, spec if said else then, compiled, then, edited_from)


def _bearing(
    ctx: Context, found: DeliverableView, basis: Answer, now: Compiled, specs: tuple[Spec, ...]
) -> set[str]:
    """The names of the rules that Claude wrote it under, and of those that set what its checks read."""
    rules = ctx.org.rules
    # Found as text, since nothing is parsed under the write lock.
    tests = " ".join(test for spec in specs for test in _tests(spec).values())
    keys = set(map(fold, re.findall(r"""(?<=["'])[^"']+(?=["'])""", tests)))
    either = (*(rules[id] for id in basis.record.supplied), *now.rules)
    record = found.claudes.record if found.claudes else None
    # A limit that no check reads and that Claude did not cite is about other work.
    written = (
        [id for id in record.supplied if not rules[id].setting or rules[id].name in record.cited]
        if record
        else []
    )
    names = {rules[id].name for id in (*written, *basis.record.verified)}
    return names | {rule.name for rule in either if rule.setting and fold(rule.setting.key) in keys}


def changed_rules(ctx: Context, answer: Answer) -> tuple[str, ...]:
    """The warning for a plain answer that may yet be accepted.

    It is worked out when somebody looks or accepts, since most answers are never reviewed.
    """
    if answer.record.deliverable or answer.review != "open":
        return ()
    node, task = ctx.org.nodes[answer.node], ctx.org.nodes.get(answer.record.task)
    return _said("rules", _of_rules(ctx, answer, compile_rules(ctx.org, node, ctx.now, task)))


def _said(what: str, changes: Iterator[str]) -> tuple[str, ...]:
    how = list(changes)
    return (f"The {what} have changed since this was written: {listed(how)}.",) if how else ()


def known_warning(id: str, changes: Changes) -> str | None:
    """The warning that this process last worked out. A stored one is not used: it may be an earlier release's."""
    return _WORKED_OUT.get((id, changes.said))


def worked_out(id: str, changes: Changes) -> str:
    """The revision's warning, kept so that cards need not run the formulas each time."""
    if len(_WORKED_OUT) >= VERDICTS_KEPT:
        _WORKED_OUT.clear()
    warning = _WORKED_OUT[id, changes.said] = changes.warning()
    return warning


def up_to_date(ctx: Context, found: DeliverableView) -> DeliverableView:
    """With the warning that holds now, even if `serve` has yet to store it. For commands that only read."""
    if not found.deliverable.waiting:
        return found
    id, changes = found.deliverable.id, changes_under(ctx, found)
    known = known_warning(id, changes)
    warnings = _with_others(found, worked_out(id, changes) if known is None else known)
    return found._replace(deliverable=found.deliverable._replace(warnings=warnings))


def _of_rules(
    ctx: Context, answer: Answer, compiled: Compiled, only: Collection[str] | None = None
) -> Iterator[str]:
    then = {ctx.org.rules[id].name: id for id in answer.record.supplied}
    now = {rule.name: rule.id for rule in compiled.rules}
    if only is not None:
        then, now = ({name: id for name, id in ids.items() if name in only} for ids in (then, now))
    for name, id in then.items():
        if name not in now:
            yield f"{id} no longer applies"
        elif now[name] != id:
            yield f"{id} is now {now[name].partition(' ')[2]}"
    yield from (f"{id} now applies" for name, id in now.items() if name not in then)


def _of_checks(then: dict[tuple[str, str], str], now: dict[tuple[str, str], str]) -> Iterator[str]:
    for key in then | now:
        if key not in now:
            yield f"{key[1]} is no longer checked"
        elif key not in then:
            yield f"{key[1]} is new ({now[key]})"
        elif then[key] != now[key]:
            yield f"{key[1]} was ({then[key]}) and is now ({now[key]})"


def _tests(spec: Spec) -> dict[tuple[str, str], str]:
    """All of a task type that bears on a verdict, by place and name. Labels and layout do not."""
    tests = {("check", check.name): check.test for check in spec.checks}
    tests |= {("criterion", one.text): one.test or "for the reviewer" for one in spec.criteria}
    for place, one in ((top.key, one) for top in spec.fields for one in (top, *top.columns)):
        terms = [
            one.formula,
            f"{one.rounding} to {one.places} places" if one.formula and one.places is not None else "",
            f"from {one.min}" if one.min else "",
            f"up to {one.max}" if one.max else "",
            f"in {one.unit}" if one.unit else "",
        ]
        if any(terms):
            tests[f"field {place}", one.key] = ", ".join(filter(None, terms))
    return tests


def warned_of(found: DeliverableView) -> str:
    """The warning about changed rules and checks that its cards now show."""
    others = (EDITED, *found.deliverable.dropped)
    return next((one for one in found.deliverable.warnings if one not in others), "")


def _with_others(found: DeliverableView, warning: str) -> tuple[str, ...]:
    edited = EDITED if found.request.edited else ""
    return tuple(filter(None, (*found.deliverable.dropped, edited, warning)))


def refresh_warnings(ctx: Context, found: DeliverableView, warning: str) -> DeliverableView:
    """Stores that warning, with any about dropped edits or an edited message, and shows them on its cards."""
    warnings = _with_others(found, warning)
    if warnings != found.deliverable.warnings:
        found = found._replace(deliverable=deliverables.change(ctx.tx, found.deliverable, warnings=warnings))
        refresh_card(ctx.tx, ctx.org, found.request, found.answer, ctx.now)
    return found
