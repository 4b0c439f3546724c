"""Proposes a reference document, typed in or read from a file."""

from pathlib import Path
from typing import Annotated

from bot.commands.base import Needs, NodeKey, Takes, help_text
from bot.commands.context import Context
from bot.commands.proposals.create import Proposing, taken_ids
from bot.commands.proposals.rule_changes import rule_home
from tree.changes import Change, revised
from tree.keys import fold
from tree.rules import Rule, fresh_names
from tree.validated_types import DocumentText, Name


class OnDocument(Proposing):
    node: Annotated[
        NodeKey, help_text("The project or line that the document applies to, or the whole firm.")
    ]
    title: Annotated[
        Name, help_text("Its title. The title of an existing document makes a new version of that one.")
    ]

    def needs(self, ctx: Context) -> Needs:
        return [("propose", rule_home(ctx, self.node))]

    def content(self) -> str:
        raise NotImplementedError

    def change(self, ctx: Context) -> Change:
        node, text = rule_home(ctx, self.node), self.content()
        standing = reversed(ctx.org.standing(node.key, ctx.now))
        old = next((rule for rule in standing if fold(rule.title) == fold(self.title)), None)
        if old:
            return (
                Change((revised(ctx.org, old, text=text, effective=0.0),)) if old.text != text else Change()
            )
        return Change((Rule(next(fresh_names("D", taken_ids(ctx))), 1, node.key, text, title=self.title),))


class DocPropose(OnDocument):
    """Proposes a reference document, or a new version of the one with that title.

    It is inherited, versioned and cited like a rule. Claude reads a large one through `documents.read`.
    """

    words = "doc propose"
    form_title, form_submit = "Propose a document", "Propose"

    text: Annotated[DocumentText, Takes("prose"), help_text("The document's whole text.")]

    def content(self) -> str:
        return self.text


class DocLoad(OnDocument):
    """Like `doc propose`, with the text from a UTF-8 file."""

    words = "doc load"
    where = "cli"

    file: Annotated[Path, help_text("The UTF-8 file that holds the document's text.")]

    def content(self) -> str:
        from storage.firm_file.rules import read_document

        return read_document(self.file)
