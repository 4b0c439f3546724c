"""Folders that are shut because they may be a guarded project's, and the cards that ask its lead."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from bot.commands.alerts import alert
from bot.commands.context import Context
from bot.messages import Button, Message
from storage import outbox
from storage.file_paths import MARK, shown
from storage.folders.for_node import SecretOf
from storage.folders.restricted.marks import (
    Marked,
    contents_of,
    holder_of,
    mark_restricted,
)
from storage.folders.restricted.paths import reference, walls_of
from tree.access import holders
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.readers import About

CARDS_AT_ONCE = 10
LAPSED = "What I asked about is no longer there, so there is nothing to decide."
FOUND = "The folder of {key} was missing for a while. I have found it again."
LOST = (
    "The folder of {key} is no longer where it was. Wherever it has gone, I keep it shut to other projects. "
    "Move it back, or answer the question that I send you when it turns up."
)
LOST_UNMARKED = (
    "The folder of {key} is no longer where it was, and I could not mark it there. If it has lost its key and "
    "name, people outside {key} may be able to read it. Move it back, then run `scan`."
)
WRONG_FOLDER = (
    "If {key} should use this folder instead of “{name}”, move that one out of the job folders of {line}, "
    "run `scan`, and answer again from `folder list {key}`. What was filed or mounted there stays in it."
)
GAPS = {
    "moved": "The folder of {key} is not where I last saw it. I marked what I found under its key or mark. "
    "Check that none of it lies elsewhere, then run `scan`.",
    "missing": "I could not find or mark the folder of {key}, so people outside may still be able to read its "
    "files. Put it among the job folders, with the key in its name, then run `scan`. If it was "
    "renumbered, I ask its lead about it at the next scan.",
    "unwritable": "I could not mark the folder of {key}, so I would not know a part that is moved out, or a "
    "copy under a new name. Let me write in it, then run `scan`.",
    "partly": "I could not mark every folder under that of {key}: there are too many, or I cannot write in "
    "some. I would not know one of those if it were moved out.",
}


def mark_now(org: Org, key: str, secret_of: SecretOf) -> dict[str, Marked]:
    """Slow work, for a project that has just come under a guard, since its folder can be moved at any time."""
    line = org.folder_line(org.nodes[key])
    return mark_restricted(org, line, secret_of=secret_of, only=key) if line and line.storage_root else {}


def gaps_in(marked: Mapping[str, Marked]) -> list[str]:
    return [GAPS[one.gap].format(key=key) for key, one in marked.items() if one.gap]


def tell_leads(ctx: Context, before: Org) -> None:
    """Sends a card for each place that has come under question since `before`, and says if a folder is lost.

    The card of a question that has lapsed loses its buttons. A new lead gets the cards that still wait.
    """
    for project in walls_of(ctx.org).projects.values():
        was = before.nodes[project.key].watch
        if was == project.watch and not was.asked:
            continue
        leads = [who for ring in holders(ctx.org, "grant", project, ctx.now) for who in ring]
        leads = [who for who in leads if is_lead(ctx.seen_by(who), project)]
        new = [place for place in project.watch.asked if place not in was.asked]
        about: About = (("read", project.key),)
        for place in set(was.asked) - set(project.watch.asked):
            outbox.drop_unposted(ctx.tx, ctx.org.key, card_subject(project, place))
            ctx.rewrite(
                card_subject(project, place), Message(text=LAPSED, note=reference(place)), about=about
            )
        for place in (new or project.watch.asked)[:CARDS_AT_ONCE]:
            subject = card_subject(project, place)
            told = [] if new else [notice.reader for notice in outbox.about(ctx.tx, ctx.org.key, subject)]
            untold = [who for who in leads if not any(ctx.org.same_person(who, reader) for reader in told)]
            for who in untold:
                _send_card(ctx, who, project, place)
        if len(new) > CARDS_AT_ONCE:
            text = f"{len(new) - CARDS_AT_ONCE:,} more are shut. `folder list {project.key}` shows them all."
            ctx.notify(leads, Message(text=text), about=about)
        lost = f"lost {project.key}"
        if was.lost and not project.watch.lost:
            outbox.drop_unposted(ctx.tx, ctx.org.key, lost)
            ctx.rewrite(lost, Message(text=FOUND.format(key=project.key)), about=about)
        if project.watch.lost and not was.lost and not new:
            text = LOST if project.watch.sign.startswith(MARK) else LOST_UNMARKED
            ctx.notify(leads, Message(text=text.format(key=project.key)), lost, about=about)
        if new and not leads:
            text = (
                f"A folder is shut because it may belong to {project.key}, which has no lead to ask. "
                f"Name one with `grant PERSON lead {project.key}`."
            )
            alert(ctx, project, f"shut {project.key}", Message(text=text))


def _send_card(ctx: Context, lead: str, project: Node, place: str) -> None:
    name = name_for(ctx.seen_by(lead), project, place)
    keepers = _keepers(ctx.org, project, place) if name else []
    known_by = _way_known_by(ctx.seen_by(lead), project, place) if name else None
    about: About = [("read", one.key) for one in (project, *keepers, known_by) if one]
    card = question_card(ctx.org, project, place, name)
    ctx.notify([lead], card, card_subject(project, place), about=about)


def withdraw_names(ctx: Context, restricted: Node) -> None:
    """Takes the names in a project that has just been restricted off other projects' cards, sent or not."""
    for project in walls_of(ctx.org).projects.values():
        for place in project.watch.asked:
            keepers = [one.key for one in _keepers(ctx.org, project, place)]
            is_beside = restricted.key != project.key and _is_beside(ctx.org, restricted, place)
            if restricted.key in keepers or is_beside:
                card = question_card(ctx.org, project, place, "" if keepers else _last_name(place))
                ctx.rewrite(card_subject(project, place), card, about=[("read", project.key)])


def tell_new_leads(ctx: Context) -> None:
    tell_leads(ctx, ctx.org)


def waiting_folders(ctx: Context) -> Iterator[Message]:
    for project in walls_of(ctx.org).projects.values():
        if project.watch.asked and is_lead(ctx, project):
            ctx.shown.add(("read", project.key))
            for place in project.watch.asked:
                yield question_card(ctx.org, project, place, name_for(ctx, project, place))


def contents_at(org: Org, places: Iterable[str], secret_of: SecretOf) -> dict[str, str]:
    """Slow work. A place that cannot be reached is left out, and so counts as changed when the lead answers."""
    contents = {}
    for place in places:
        with suppress(Refused):
            contents[place] = contents_of(org, *reach(org, place), secret_of)
    return contents


def with_shown(org: Org, contents: Mapping[str, str]) -> Org:
    """Records what each place that has just come under question holds, and forgets those that are answered."""
    for project in walls_of(org).projects.values():
        known = {**contents, **dict(project.watch.shown)}
        now = tuple((place, known[place]) for place in project.watch.asked if place in known)
        if now != project.watch.shown:
            org = org.put(replace(project, watch=replace(project.watch, shown=now)))
    return org


def reach(org: Org, place: str) -> tuple[Node, Node, str]:
    """The line, the node whose credentials reach the place, and its path."""
    key, _, path = place.partition(":")
    return org.nodes[key], holder_of(org, key, path) or org.nodes[key], path


def is_lead(ctx: Context, project: Node) -> bool:
    return ctx.may("read", project) and any(grant.role == "lead" for grant in ctx.held(project))


def card_subject(project: Node, place: str) -> str:
    return f"shut {project.key} {reference(place)}"


def _keepers(org: Org, project: Node, place: str) -> list[Node]:
    """The other restricted projects whose text a place's name is: it lies in their folder, or in what may be."""
    line, _, path = place.partition(":")
    holder = holder_of(org, line, path)
    return [
        other
        for other in walls_of(org).projects.values()
        if other.restricted and other.key != project.key
        if (holder and holder.key == other.key)
        or any(f"{place}/".startswith(f"{doubted}/") for doubted in other.watch.asked)
    ]


def name_for(ctx: Context, project: Node, place: str) -> str:
    """As much of the path as the caller may know: all of it, the last name, or nothing."""
    if not all(ctx.may("read", keeper) for keeper in _keepers(ctx.org, project, place)):
        return ""
    if _way_known_by(ctx, project, place):
        return shown(place.partition(":")[2])
    return _last_name(place)


def _last_name(place: str) -> str:
    return shown(place.partition(":")[2].rpartition("/")[2])


def _way_known_by(ctx: Context, project: Node, place: str) -> Node | None:
    """A project that the caller may read, and whose own path has the folders above this job folder.

    If the place is a project's folder, only that one counts. The way to something inside a job is never told.
    """
    line, _, path = place.partition(":")
    holder = holder_of(ctx.org, line, path)
    if holder and holder.folder != path:
        return None
    jobs = [holder] if holder else [project, *ctx.org.stored_in(ctx.org.nodes[line])]
    return next((job for job in jobs if _is_beside(ctx.org, job, place) and ctx.may("read", job)), None)


def _is_beside(org: Org, job: Node, place: str) -> bool:
    """Whether the job's folder and the place lie in one folder below the line's root, such as a client's."""
    line, _, path = place.partition(":")
    above = path.rpartition("/")[0]
    return bool(above) and job.folder.rpartition("/")[0] == above and org.is_stored_in(job, org.nodes[line])


def question_card(org: Org, project: Node, place: str, name: str) -> Message:
    """Asks a lead about a place. `name` is empty if it is withheld from them."""
    line, _, path = place.partition(":")
    holder = holder_of(org, line, path)
    where = f"in the folder of {holder.key}" if holder else f"among the job folders of {line}"
    cause = ""
    if holder and holder.folder == path:
        where = f"the whole folder of {holder.key}"
        if holder.key in project.watch.visitors and not can_claim(org, project, place):
            cause = (
                f"I noted it as possibly {project.key}'s. That happens when a folder has been inside yours, "
                "or when yours has had its name for a while. "
            )
    if project.watch.lost:
        cause += f"The folder of {project.key} is missing, and may be this one or lie inside it. "
    if not name:
        cause += (
            "Its name may be a restricted project's, so I leave it out. Ask that project's lead what it is. "
        )
    what = f"“{name}”" if name else "A file or folder"
    loss = f"no deny, tool policy, pause, hold or retention period of {project.key} covers it"
    if project.restricted:
        loss = f"people outside {project.key} can read it"
    args = {"node": project.key, "folder": reference(place)}
    buttons = [Button("Not ours: open it", "folder open", args)]
    if can_claim(org, project, place):
        buttons.insert(0, Button("It is ours", "folder claim", args, "primary"))
    return Message(
        text=f"{what}, {where}, may belong to {project.key}, so I keep it shut. "
        f"{cause}If it is yours, it can stay shut or be moved back. "
        f"If you open it, {loss}. {way_to_claim(org, project, place)}".rstrip(),
        note=reference(place),
        buttons=tuple(buttons),
    )


def can_claim(org: Org, project: Node, place: str) -> bool:
    line, _, path = place.partition(":")
    if path == project.renamed_to and org.is_stored_in(project, org.nodes[line]):
        return True
    holder = holder_of(org, line, path)
    homeless = project.watch.lost or not project.folder
    return (
        homeless
        and (org.within(project, line) or project.folder_line == line)
        and (holder is None or _was_made_of_it(org, project, holder, path))
    )


def way_to_claim(org: Org, project: Node, place: str) -> str:
    """What to do if only the folder that the project has now keeps it from claiming this one. Otherwise empty."""
    lost = replace(project, watch=replace(project.watch, lost=True))
    line, _, path = place.partition(":")
    if can_claim(org, project, place) or holder_of(org, line, path) or not can_claim(org, lost, place):
        return ""
    name = shown(project.folder.rpartition("/")[2])
    return WRONG_FOLDER.format(key=project.key, name=name, line=project.folder_line or line)


def _was_made_of_it(org: Org, project: Node, holder: Node, path: str) -> bool:
    """Whether a scan may have made `holder` of the project's renumbered folder, before anything guarded it."""
    named_alike = project.key in walls_of(org).by_job_name(path.rpartition("/")[2])
    return named_alike and holder.folder == path and holder.key not in holder.watch.guards
