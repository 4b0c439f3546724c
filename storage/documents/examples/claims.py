"""The tags around words that hold only on a pass, or only on a fail, and how such tags read to a person."""

import re
from collections.abc import Callable

from storage.documents.examples.plan import Claim
from tree.errors import Refused

_PIECE = re.compile(r"(\{%.*?%\})")
_BRANCH = re.compile(r'\{% (?:el)?if (?:row\.)?verdict == "(pass|fail)" %\}')
_ELSE_ITSELF = re.compile(r"\{% else %\}\{\{ (?:row\.)?verdict \}\}")


def span_of(claim: Claim, text: str) -> tuple[int, int]:
    words = claim.text.replace("\xa0", " ").strip()
    if not words or text.count(words) != 1:
        raise Refused(f'it does not say "{words[:80]}" just once.')
    if claim.otherwise.strip() == words:
        raise Refused("`otherwise` must not say the same.")
    return text.index(words), text.index(words) + len(words)


def around(claim: Claim, verdict: str, tagged: Callable[[str], str]) -> tuple[str, str]:
    """What goes before its words, and after. An incomplete document makes neither claim."""
    other = "fail" if claim.holds_on == "pass" else "pass"
    return (
        f'{{% if {verdict} == "{claim.holds_on}" %}}',
        f'{{% elif {verdict} == "{other}" %}}{tagged(claim.otherwise.strip())}{{% endif %}}',
    )


def read_out(text: str) -> tuple[str, str]:
    """The text with the words for each verdict named in brackets, and the text without those words."""
    both, always, opened = "", "", list[bool]()  # for each open `if`, whether it is on a verdict
    for piece in _PIECE.split(_ELSE_ITSELF.sub("", text)):
        branch, was_inside = _BRANCH.fullmatch(piece), any(opened)
        if piece.startswith("{% if "):
            opened.append(bool(branch))
        if branch:
            both += f"{'] ' if 'elif' in piece else ''}[On a {branch[1]}: "
        elif piece == "{% else %}" and opened[-1:] == [True]:
            both += "] [Otherwise: "
        else:
            both += "]" if piece == "{% endif %}" and opened and opened.pop() else piece
        if not was_inside:
            always += "{{ verdict }}" if branch else piece
    return both.replace(": ]", ": nothing]"), always
