"""Searching the firm's files and accepted answers, and bringing the index up to date."""

import math
import re
import time
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal, NamedTuple

from bot.commands.access.seen_clients import client_projects
from bot.commands.base import Flag, Needs, NodeKey, Option, Prose, Takes, Word, help_text
from bot.commands.context import Context
from bot.commands.folders.scan_and_read import Read
from bot.commands.logged_read import Disclosure, LoggedRead
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.messages import BUTTON_CHARACTERS, Message, Reply, counted
from bot.progress_bar import progress_bar
from storage.search.store import Project, index_of
from storage.search.values import Kind, Query, Results
from tree.errors import Refused
from tree.nodes import Node
from tree.org import Org
from tree.source_projects import readable_projects
from tree.times import start_of

CHAT_SECONDS = 20
READ_BUTTONS = 3
Day = Annotated[date | None, Takes("date"), Option]
_A_SENTENCE = re.compile(r"(?i)\b(?:for|and|me|please)\b|[?.!]$")


def _readable_below(ctx: Context, top: Node) -> list[str]:
    keys = readable_projects(ctx.org, ctx.actor, ctx.now)
    if top.kind == "org":
        return keys
    below = {node.key for node in ctx.org.subtree(top)}
    return [key for key in keys if key in below]


def _is_above_readable(ctx: Context, node: Node) -> bool:
    """Somebody with roles only on projects may still name the line or the org that those are in."""
    return node.kind != "project" and bool(_readable_below(ctx, node))


def _place(ctx: Context, key: str) -> Node:
    node = ctx.org.find(key) if key else ctx.here or ctx.org.root
    if node and _is_above_readable(ctx, node):
        return node
    return ctx.with_answers(key or ("" if ctx.here else ctx.org.key))


class Search(LoggedRead):
    """Finds the ten pages that best match TERMS, as Claude's search does, in files and accepted answers.

    For a line or the org it covers the projects that you may read, closed ones too. A restricted project is
    searched only when you name it. Words in double quotes, among others, must stand in the page as they are.
    """

    words = "search"
    form_fields = ("terms!", "node")
    form_submit = "Search"

    node: Annotated[
        NodeKey,
        help_text("The project, line or org to search. If left out, this channel's, or the whole firm."),
    ] = ""
    terms: Annotated[
        Prose, help_text("Words, a value or a code that the page would hold.", title="Words")
    ] = ""
    folder: Annotated[Word, Option, help_text("Only this folder or file, from the project's folder.")] = ""
    client: Annotated[Word, Option, help_text("Only this client's projects.")] = ""
    kind: Annotated[Literal["", Kind], Option, help_text("Only this kind of file, or accepted answers.")] = ""
    since: Annotated[Day, help_text("Only files last changed on this day or later.")] = None
    before: Annotated[Day, help_text("Only files last changed before this day.")] = None

    @classmethod
    def takes_node(cls, word: str, ctx: Context) -> bool:
        node = ctx.org.find(word)
        return super().takes_node(word, ctx) or bool(node and _is_above_readable(ctx, node))

    def is_intended(self, ctx: Context) -> bool:
        return bool(self.node) and not _A_SENTENCE.search(self.terms)

    def needs(self, ctx: Context) -> Needs:
        node = _place(ctx, self.node)
        return [("read", node)] if node.kind == "project" else ()

    def start(self, ctx: Context) -> Reply | Slow[Disclosure]:
        org, top, keys = ctx.org, _place(ctx, self.node), self.projects(ctx)
        if not self.terms:
            return ctx.ask_for(
                self.form(node=top.key, client=self.client), "Say what to search for: `search NODE TERMS`."
            )
        in_full = ctx.caller.surface.whole_lists
        after, before = (start_of(day, org.timezone) if day else None for day in (self.since, self.before))
        query = Query((self.terms,), self.folder, self.kind, after, before)

        def work(slow_ctx: SlowContext) -> Disclosure:
            results = slow_ctx.search(org, keys, query)
            named = {hit.project for hit in results.hits} | set(keys if results.as_of is None else ())
            digests = list(dict.fromkeys(hit.sha256 for hit in results.hits if hit.sha256))
            reply = _found(results, org, top.key, in_full, self.client)
            return Disclosure(reply, {"files": digests}, frozenset(("read", key) for key in named))

        return Slow(self, work)

    def finish(self, ctx: Context, result: Disclosure) -> Reply:
        if not {key for _, key in result.topics} <= set(self.projects(ctx)):
            raise Refused("Your access changed during the search.", "Search again.")
        return super().finish(ctx, result)

    def projects(self, ctx: Context) -> list[str]:
        node = _place(ctx, self.node)
        ctx.subject = node.key
        if not (keys := [node.key] if node.kind == "project" else _readable_below(ctx, node)):
            raise Refused(
                f"{node.key} has no project that you may search.",
                "A lead can grant you a role. A restricted project is searched only by its own key.",
            )
        if not self.client:
            return keys
        theirs = {project.key for project in client_projects(ctx, self.client)}
        if not (keys := [key for key in keys if key in theirs]):
            raise Refused(
                f"{node.key} has no project of that client that you may search.",
                "A restricted project is searched only by its own key.",
            )
        return keys


def _found(results: Results, org: Org, own: str, in_full: bool, client: str) -> Reply:
    from storage.search import as_text

    facts = []
    for hit in results.hits:
        text = " ".join(hit.text.split() if in_full else hit.gist.split())
        caution = hit.caution if in_full else "Read by OCR, which can be wrong." if hit.seen else ""
        facts.append(
            (as_text.label(hit, org.timezone, own), f"{text} ({caution})" if caution else text or "—")
        )
    best = [hit for hit in results.hits if hit.passages][:READ_BUTTONS]
    buttons = [
        Read.button(
            f"Read {hit.path.rpartition('/')[2][:30]}, p. {hit.page}",
            node=hit.project,
            path=hit.path,
            page=hit.page,
        )
        for hit in best
        if len(ascii(hit.path)) < BUTTON_CHARACTERS // 2
    ]
    gaps = as_text.gaps(results)
    message = Message(
        f"Search of {own}, for the client {client}" if client else f"Search of {own}",
        text=f"{as_text.summary(results, org.timezone)}.",
        facts=tuple(facts),
        note=" ".join(["Not searched:", *gaps]) if gaps else "",
        buttons=() if in_full else (*buttons, Search.form_button("Search again…", node=own, client=client)),
    )
    fields = ("project", "path", "page", "text", "where", "kind", "sha256", "caution")
    hits = [{name: getattr(hit, name) for name in fields} for hit in results.hits]
    return Reply(message, {"hits": hits, "not_searched": [why for _, why in results.gaps]})


class Indexed(NamedTuple):
    projects: Sequence[Project]
    total: int
    done: int
    indexed: int
    removed: int


class Index(SlowCommand[Indexed]):
    """Brings the search index up to date, and says how far it has got. The running bot does this by itself.

    The command line waits for the end. In chat it works for 20 seconds, and the bot does the rest.
    """

    words = "index"

    node: Annotated[
        NodeKey, help_text("The project or line. If left out, this channel's, or the whole firm.")
    ] = ""
    rebuild: Annotated[
        Flag, help_text("Deletes that part of the index first, and reads every file again.")
    ] = False

    def needs(self, ctx: Context) -> Needs:
        return [("manage", _place(ctx, self.node))] if self.rebuild else ()

    def start(self, ctx: Context) -> Slow[Indexed]:
        org, top = ctx.org, _place(ctx, self.node)
        projects = [node for node in org.subtree(top) if node.kind == "project"]
        keys = [node.key for node in projects if ctx.may("read", node) or ctx.may("manage", node)]
        if not keys and ctx.actor:
            raise Refused(
                f"{top.key} has no project that you may read or manage.", "A lead can grant you a role."
            )
        seconds = math.inf if ctx.caller.surface.scripted else CHAT_SECONDS
        return Slow(self, lambda slow_ctx: self.follow(slow_ctx, org, keys, seconds), ("index", org.key))

    def follow(self, slow_ctx: SlowContext, org: Org, keys: list[str], seconds: float) -> Indexed:
        from storage.search.indexer import Indexer

        sources, deadline, waits = slow_ctx.sources(org), time.monotonic() + seconds, seconds == math.inf
        with index_of(sources.database) as index, progress_bar("Indexing") as advance:
            for key in keys if self.rebuild else ():
                with index.transaction(writes=True) as tables:
                    tables.forget(org.key, [key])
            indexer = Indexer(
                index, sources, lambda: time.monotonic() > deadline, ocr=True, asked=waits, tables=waits
            )
            indexer.progress = lambda done, total: advance(done / total)
            followed = indexer.follow(keys)
            if waits:
                index.tidy(changed=bool(indexer.indexed or indexer.removed))
            with index.transaction() as tables:
                projects = tables.projects(org.key, keys)
        done = sum(
            1 for one in projects if one.checked and not one.waiting and (one.key in followed or not waits)
        )
        return Indexed(projects, len(keys), done, indexer.indexed, indexer.removed)

    def finish(self, ctx: Context, result: Indexed) -> Reply:
        names = ("files", "pages", "waiting", "unsearched", "unlisted")
        data = {name: sum(getattr(one, name) for one in result.projects) for name in names}
        data |= {
            "projects": result.total,
            "done": result.done,
            "indexed": result.indexed,
            "removed": result.removed,
        }
        behind = result.done < result.total
        facts = {
            "Projects": f"{result.done:,} of {result.total:,}",
            "Holds": f"{counted(data['files'], 'file')} and accepted answers, {counted(data['pages'], 'page')}",
            "Just now": f"{result.indexed:,} read, {result.removed:,} removed",
            "Waiting": data["waiting"] and counted(data["waiting"], "file"),
            "Not wholly searched": data["unsearched"]
            and f"{counted(data['unsearched'], 'file')}. A search of one project names them.",
            "Could not be listed": data["unlisted"] and counted(data["unlisted"], "folder"),
        }
        failed = behind or bool(data["unlisted"])
        message = Message(
            "The search index is behind" if failed else "The search index is up to date",
            facts=tuple((label, value) for label, value in facts.items() if value),
            buttons=(self.again("Check again", rebuild=False),) if failed else (),
        )
        return Reply(message, data | {"failed": failed})
