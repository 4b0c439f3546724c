"""The firm's folders: making projects of them, and reading what is in them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from bot.commands.alerts import alert, all_clear
from bot.commands.base import Flag, Needs, NodeKey, Option, Prose, help_text
from bot.commands.context import Context
from bot.commands.folders import questions, replaced
from bot.commands.folders.restricted import contents_at, tell_leads, with_shown
from bot.commands.logged_read import Disclosure, LoggedRead
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import Message, Reply, counted, listed, section
from storage.folders import scan_plan
from storage.folders.for_node import SecretOf, listing_of, scannable
from storage.folders.restricted.marks import Marked, mark_restricted, signs_of_unlinked, vanished
from storage.folders.restricted.paths import place_of, walls_of
from storage.folders.restricted.scan_check import sift, with_marks
from storage.folders.scan import Listing, Skipped
from storage.search import accepted
from tree.errors import Refused
from tree.folder_layouts import layout_of
from tree.keys import fold, letters_and_digits
from tree.nodes import Node
from tree.org import Org
from tree.times import Instant

if TYPE_CHECKING:
    from storage.folders.project import ProjectFolder

SKIPPED_IN_CHAT = 25
_A_PATH = re.compile(r"\S*|.*(?:\.\w{1,5}|/)")


class Seen(NamedTuple):
    """What a line's storage showed."""

    listing: Listing
    signs: Mapping[str, Sequence[str]]  # on each job folder that was looked into
    gone: frozenset[str]  # the places under question, or opened, where nothing is any more


class Survey(NamedTuple):
    seen: Mapping[str, Seen]
    plans: Mapping[str, scan_plan.Plan]
    before: Org
    after: Org


class Scanned(NamedTuple):
    survey: Survey
    signs: Mapping[str, Marked]  # by guarded project
    contents: Mapping[str, str]  # of each place that is newly under question


def survey(before: Org, seen: Mapping[str, Seen], now: Instant) -> Survey:
    org, plans = before, {}
    for key, (listing, signs, gone) in seen.items():
        renamed = scan_plan.renames(org, org.nodes[key], listing)
        org = org.put(*renamed.nodes) if renamed.nodes else org
        listing, watched = sift(org, org.nodes[key], listing, signs, gone)
        org = org.put(*watched) if watched else org
        plan = scan_plan.plan(org, org.nodes[key], listing, now)
        org = org.put(*plan.nodes) if plan.nodes else org
        plans[key] = plan.after(renamed)
    return Survey(seen, plans, before, org)


def look_at(org: Org, line: Node, secret_of: SecretOf) -> Seen:
    listing = listing_of(org, line, secret_of)
    return Seen(
        listing,
        signs_of_unlinked(org, line, listing, secret_of),
        vanished(org, line, secret_of) if listing.jobs else frozenset(),
    )


class Scan(SlowCommand[Scanned]):
    """Makes a project of each new job folder, and lists the folders that it passed over, with the reason.

    It covers the line that you name, or every line that you manage. It never closes or removes anything.
    It puts a hidden mark in each guarded project's folder, and keeps shut any folder that may be one.
    """

    words = "scan"
    writes = operator = True

    node: Annotated[
        NodeKey, help_text("The line whose job folders to scan. If left out, every line that you manage.")
    ] = ""
    dry_run: Annotated[Flag, help_text("Shows what would happen, and changes nothing.")] = False

    def lines(self, ctx: Context) -> list[Node]:
        lines = scannable(ctx.org)
        if not self.node:
            return [line for line in lines if ctx.may("manage", line)]
        node = ctx.node(self.node)
        return [line for line in lines if node.kind == "org" or ctx.org.within(node, line.key)]

    def needs(self, ctx: Context) -> Needs:
        return [("manage", line) for line in self.lines(ctx)]

    def lines_to_scan(self, ctx: Context) -> list[Node]:
        if not (lines := self.lines(ctx)):
            raise Refused(
                "There is no line with job folders for you to scan.",
                "It takes `manage` on a line that has a storage_root and a key_pattern.",
            )
        return lines

    def start(self, ctx: Context) -> Slow[Scanned]:
        org, lines, now = ctx.org, self.lines_to_scan(ctx), ctx.now
        return Slow(self, lambda slow_ctx: self.scanned(org, lines, slow_ctx.secret_of, now))

    def finish(self, ctx: Context, result: Scanned) -> Reply:
        return self.record(ctx, self.lines_to_scan(ctx), result)

    def record(self, ctx: Context, lines: list[Node], result: Scanned) -> Reply:
        org, found = ctx.org, result.survey
        if found.after.revision != org.revision:
            alike = (line for line in lines if _reads_alike(line, found.before.nodes.get(line.key)))
            found = survey(
                org, {one.key: found.seen[one.key] for one in alike if one.key in found.seen}, ctx.now
            )
        reply = self.report(ctx, found, result.signs)
        if not self.dry_run:
            ctx.org = with_marks(org if found.after is found.before else found.after, result.signs)
            ctx.org = with_shown(ctx.org, result.contents)
            tell_leads(ctx, org)
            for key, plan in found.plans.items():
                _watch_over(ctx, org.nodes[key], plan)
                questions.ask_leads(ctx, ctx.org.nodes[key])
                questions.tell_of_first_projects(ctx, org.nodes[key], plan.added)
                questions.tell_of_kept_clients(ctx, plan.kept_clients)
                questions.tell_of_unlike_neighbours(ctx, plan.unlike)
                questions.tell_of_new_clients(ctx, questions.with_new_client(org, plan.updated))
            cards = (card for key in found.plans for card in replaced.waiting_cards(ctx, org.nodes[key]))
            reply = replace(reply, more=(*reply.more, *islice(cards, questions.CARDS_AT_ONCE)))
        return reply

    def scanned(self, org: Org, lines: list[Node], secret_of: SecretOf, now: Instant) -> Scanned:
        found = survey(org, {line.key: look_at(org, line, secret_of) for line in lines}, now)
        reached = [line for line in lines if found.seen[line.key].listing.status != "offline"]
        signs = {} if self.dry_run else mark_restricted(found.after, *reached, secret_of=secret_of)
        new = {
            place
            for key, project in walls_of(found.after).projects.items()
            for place in set(project.watch.asked) - set(org.nodes[key].watch.asked)
        }
        return Scanned(found, signs, contents_at(found.after, new, secret_of))

    def report(self, ctx: Context, found: Survey, signs: Mapping[str, Marked]) -> Reply:
        plans = found.plans.values()
        lines = [found.after.nodes[key] for key in found.plans]
        asked = [(line, one) for line in lines for one in questions.open_questions(ctx, line)]
        here = tuple(place_of(line, "") for line in lines)
        data: dict[str, Any] = {
            "created": [node.key for plan in plans for node in plan.added if node.kind == "project"],
            "updated": _told(ctx, (node.key for plan in plans for node in plan.updated)),
            "skipped": passed_over(ctx, found),
            "questions": [
                {
                    "line": line.key,
                    "id": questions.id_of(line, one),
                    "folder": one.path,
                    "projects": one.projects,
                }
                for line, one in asked
            ],
            "kept_client": [
                key for plan in plans for key in plan.kept_clients if ctx.sees(ctx.org.nodes[key])
            ],
            "unlike_neighbours": _told(ctx, (key for plan in plans for key, _ in plan.unlike)),
            "new_client": [
                {"project": node.key, "was": was, "client": node.client}
                for plan in plans
                for was, node in questions.with_new_client(ctx.org, plan.updated)
                if ctx.sees(ctx.org.nodes[node.key])
            ],
            "missing": _told(
                ctx, (key for plan in plans for key in plan.missing if not found.after.nodes[key].renamed_to)
            ),
            "replaced": _told(
                ctx, (one.key for line in lines for one in replaced.replaced_in(found.after, line))
            ),
            "renumbered": _told(
                ctx, (one.key for line in lines for one in found.after.stored_in(line) if one.renamed_to)
            ),
            "held": [key for plan in plans for key in plan.held],
            "shut": [
                key
                for key, one in walls_of(found.after).projects.items()
                if any(place.startswith(here) for place in one.watch.asked) and ctx.knows(one)
            ],
            "shut_jobs": [
                one.key
                for line in lines
                for one in found.after.stored_in(line)
                if walls_of(found.after).by_question(line, one.folder) - {one.key} and ctx.sees(one)
            ],
            "unmarked": [key for key, one in signs.items() if one.gap == "unwritable"],
            "lines": [
                {"line": key, "status": p.status, "problem": p.problem} for key, p in found.plans.items()
            ],
            "dry_run": self.dry_run,
            "failed": any(plan.status == "offline" for plan in plans),
        }
        whole = ctx.caller.surface.whole_lists
        shown = [] if self.dry_run else asked[: None if whole else questions.CARDS_AT_ONCE]
        cards = tuple(questions.question_card(ctx, line, one) for line, one in shown)
        return Reply(_scanned(data, None if whole else SKIPPED_IN_CHAT), data, cards)


def _told(ctx: Context, keys: Iterable[str]) -> list[str]:
    """A client's folders move together, so to list a project that the reader cannot see would tell whose it is."""
    return [key for key in keys if not (node := ctx.org.nodes.get(key)) or not node.client or ctx.sees(node)]


def _reads_alike(line: Node, was: Node | None) -> bool:
    """Whether a listing that was made for the line as it was still holds."""
    return was is not None and (line.storage_root, line.key_pattern) == (was.storage_root, was.key_pattern)


def _watch_over(ctx: Context, line: Node, plan: scan_plan.Plan) -> None:
    subject = f"share {line.key}"
    if plan.status == "ok":
        all_clear(ctx, line, subject, Message(text=f"The job folders of {line.key} can be read again."))
    else:
        text = f"The share of {line.key} is {plan.status}. {plan.problem} No project was closed or removed."
        alert(ctx, line, subject, Message(text=text, buttons=(Scan.button("Scan again", node=line.key),)))


def passed_over(ctx: Context, found: Survey) -> list[dict[str, str]]:
    """The folders that became no project, as the reader may be told of them."""
    if not any(plan.skipped for plan in found.plans.values()):
        return []
    unseen, rows = _unseen(ctx), []
    for line, plan in found.plans.items():
        private = _private_folders(ctx, found.after, found.after.nodes[line]) if unseen else set()
        for one in plan.skipped:
            if private.isdisjoint(_folders_to(one.path)):
                rows.append(_skipped(ctx, unseen, line, one))
            else:
                rows.append({"line": line, "folder": "(a folder)", "why": "You cannot see its project."})
    return rows


def _private_folders(ctx: Context, after: Org, line: Node) -> set[str]:
    """The folders, such as a client's, on the way to no project but those that the reader cannot see."""
    hidden: set[str] = set()
    seen: set[str] = set()
    layout = layout_of(line.key_pattern)
    for project in after.stored_in(line):
        known = ctx.org.nodes.get(project.key)
        if not known or ctx.sees(known):
            seen.update(_folders_to(project.folder))
        elif project.named_folder or not layout.any_depth:
            hidden.update(_folders_to(project.folder))
    return hidden - seen


def _folders_to(path: str) -> list[str]:
    return list(accumulate(fold(path).split("/"), "{}/{}".format))


def _unseen(ctx: Context) -> dict[str, str]:
    """The keys of the projects that the reader cannot see, by how a folder's name might hold them."""
    projects = (node for node in ctx.org.nodes if node.kind == "project" and not ctx.sees(node))
    return {letters_and_digits(node.key): node.key for node in projects}


def _skipped(ctx: Context, unseen: Mapping[str, str], line: str, skipped: Skipped) -> dict[str, str]:
    """Describes a skipped folder. Its name is withheld if it gives away a project that the reader cannot see."""
    bare = letters_and_digits(f"{skipped.key} {skipped.path}")
    named = (
        key
        for key in sorted(walls_of(ctx.org).by_any_word(skipped.path))
        if letters_and_digits(key) in unseen
    )
    if key := next((key for word, key in unseen.items() if word in bare), None) or next(named, None):
        return {"line": line, "folder": f"(a folder of {key})", "why": "You cannot see that project."}
    return {"line": line, "folder": skipped.path, "why": skipped.reason}


def _scanned(data: Mapping[str, Any], most: int | None) -> Message:
    labels = {
        "created": "Would create" if data["dry_run"] else "Created",
        "updated": "Would link or follow" if data["dry_run"] else "Linked or followed",
        "missing": "Folder not found, and left as it is",
        "replaced": "Another folder is in its place, and is not used until a lead runs `folder confirm`",
        "renumbered": "Its folder has a new number, and is not used until a lead answers",
        "held": "Not moved with its folder, since that would change who has access",
        "kept_client": "Not given its folder's client, since that would change its rules",
        "unlike_neighbours": "Given its folder's client, though a job beside it has another, with other rules",
        "shut": "A folder is shut until the lead of this project decides",
        "shut_jobs": "Shut, since its folder may be a guarded project's",
        "unmarked": "Guarded, but I cannot write in its folder, so I would not know a copy under a new name",
    }
    facts = [(line["line"], line["problem"]) for line in data["lines"] if line["problem"]]
    facts += [(label, listed(data[name], 20)) for name, label in labels.items() if data[name]]
    clients = [(one["project"], f"{one['client']}, in place of {one['was']}") for one in data["new_client"]]
    facts += section("Another client, by its folder", clients[:most])
    skipped = [(one["folder"], one["why"]) for one in data["skipped"]]
    facts += section("Passed over", skipped[:most])
    note = f"{counted(len(data['created']), 'new project')}, {len(skipped):,} passed over"
    note += f", of which {most} are shown" if most and len(skipped) > most else ""
    if data["questions"]:
        note += f", {len(data['questions']):,} waiting for a lead's answer"
    return Message(
        "Dry run: nothing was changed" if data["dry_run"] else "Scanned", facts=tuple(facts), note=note
    )


class Read(LoggedRead):
    """Prints what Claude's file tools return for PATH, which starts at the project's folder.

    A folder is listed, and a file is read from `--page` on. `--find` searches either for a phrase.
    """

    words = "read"

    node: Annotated[NodeKey, help_text("The project whose folder to read. If left out, this channel's.")] = ""
    path: Annotated[
        Prose, help_text("A file or folder inside the project's folder. If left out, the folder itself.")
    ] = ""
    find: Annotated[Prose, Option, help_text("A phrase to search for there.")] = ""
    page: Annotated[int, help_text("The page to start from.", ge=1), Option] = 1

    def is_intended(self, ctx: Context) -> bool:
        return bool(self.node and _A_PATH.fullmatch(self.path))

    def needs(self, ctx: Context) -> Needs:
        return [("read", ctx.node(self.node))]

    def start(self, ctx: Context) -> Slow[Disclosure]:
        org, node = ctx.org, ctx.node(self.node)
        if not self.find and (answer := accepted.get(ctx.tx, org.key, node.key, self.path)):
            reply = _printed(answer.text, path=answer.id, page=1, pages=1)  # `search` gives its id as a path
            return Slow(self, lambda _: Disclosure(reply, {}))

        def work(slow_ctx: SlowContext) -> Disclosure:
            reply = self.look(slow_ctx, slow_ctx.folder(org, node), org.timezone)
            details = {name: reply.data[name] for name in ("sha256",) if name in reply.data}
            return Disclosure(reply, details)

        return Slow(self, work)

    def look(self, slow_ctx: SlowContext, folder: "ProjectFolder", zone: str) -> Reply:
        from storage.folders.as_text import findings_text, listing_text
        from storage.folders.search import search_folder

        if self.find:
            findings = search_folder(slow_ctx.reader, folder, self.find, self.path)
            hits = [hit._asdict() for hit in findings.hits]
            return _printed(findings_text(findings), hits=hits, unread=findings.unread)
        found = folder.find(self.path)
        if found.entry.kind == "folder":
            contents = folder.list(self.path, self.page)
            entries = [item._asdict() for item in contents.items]
            return _printed(
                listing_text(contents, zone), entries=entries, page=contents.page, pages=contents.pages
            )
        reading = slow_ctx.reader.read(*folder.read(found), self.page)
        about = {"path": reading.name, "sha256": reading.sha256, "page": reading.page, "pages": reading.pages}
        return _printed(reading.text, **about, media=reading.media.type if reading.media else None)


def _printed(text: str, **data: Any) -> Reply:
    return Reply(Message(code=text), {"text": text, **data})
