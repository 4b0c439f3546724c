"""Beginning and correcting the draft of a task type, with Claude or by form."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from bot.chat.named_projects import named_in
from bot.claude.task_draft import request_body
from bot.commands.base import Needs, NodeKey, Option, Prose, Word, help_text
from bot.commands.context import Context, RefusedWithButtons
from bot.commands.replay import NoKey
from bot.commands.slow import Slow, SlowCommand, SlowContext
from bot.commands.task_types import cards, first_words, simple
from bot.commands.task_types.building import Builder, Built
from bot.commands.task_types.plans import plan_of
from bot.commands.task_types.signer_fields import following_steps
from bot.json_object import Json
from bot.messages import Button, Field, File, Form, Message, Reply
from bot.prompt import builder as prompt_builder
from storage import task_drafts
from storage.documents.examples import isolated
from storage.documents.examples.plan import PLACEHOLDER, Plan
from storage.ids import new_id
from storage.task_drafts import Content, Draft
from tree.compiler import compile_rules
from tree.errors import BadUsage, Refused
from tree.keys import fold
from tree.nodes import Node

MAX_CORRECTIONS = 30
DraftId = Annotated[Word, Option, help_text("The draft's id. If left out, your latest.")]
WordFile = Annotated[str, Option, help_text("On the command line: the path of the Word file or workbook.")]


class Outcome(NamedTuple):
    draft: Draft
    content: Content
    built: Built | None = None
    problem: str = ""
    by_form: bool = False


def own_draft(ctx: Context, id: str) -> Draft:
    for draft in task_drafts.of(ctx.tx, ctx.org.key, ctx.me.id, ctx.now):
        if fold(id) in ("", fold(draft.id)):
            return draft
    raise Refused(
        "You have no such draft: it was proposed, was discarded or has lapsed.", "`task new` begins another."
    )


def line_of(ctx: Context, node: Node) -> Node:
    if line := ctx.org.line_of(node):
        return line
    raise Refused("A task type belongs to a line.", "Name one, or ask in one of its channels.")


class Drafting(SlowCommand[Outcome]):
    writes = True

    def place(self, ctx: Context) -> Node:
        raise NotImplementedError

    def needs(self, ctx: Context) -> Needs:
        return [("propose", self.place(ctx))]

    def where_asked(self, ctx: Context, key: str, text: str) -> Node:
        """Outside a line's channels, it is the only line open to the caller, or the one that they name."""
        if key or (ctx.here and ctx.org.line_of(ctx.here)):
            return ctx.node(key)
        lines = [one for one in ctx.org.children(ctx.org.root, "line") if ctx.may("propose", one)]
        named = [
            one
            for one in lines
            if {fold(one.key), fold(one.name)} & set(fold(text).replace(",", " ").split())
        ]
        if len(meant := named or lines) != 1:
            choice = " or ".join(one.key for one in lines[:8])
            how = f"Send it again, and say which: {choice}." if lines else "Ask in your project's channel."
            raise Refused("I cannot tell which line this task type is for.", how)
        return meant[0]

    def begun(self, ctx: Context, key: str = "") -> Draft:
        if len(task_drafts.of(ctx.tx, ctx.org.key, ctx.me.id, ctx.now)) >= task_drafts.MAX_FOR_A_PERSON:
            raise Refused(
                f"You have {task_drafts.MAX_FOR_A_PERSON} drafts of task types.",
                "`task discard` drops the latest.",
            )
        where = self.place(ctx).key, ctx.caller.channel, ctx.caller.thread
        return Draft(new_id("TD"), ctx.org.key, ctx.me.id, *where, ctx.now, key)

    def worked(
        self, ctx: Context, draft: Draft, content: Content, path: str, form: Plan | None = None
    ) -> Slow[Outcome]:
        """The work of reading any new file, and then building the `form`'s plan, or else Claude's."""
        caller, org, now, node = ctx.caller, ctx.org, ctx.now, ctx.org.nodes[draft.node]
        line = line_of(ctx, node)
        if len(caller.attachments) > 1 or (path and not caller.surface.local_files):
            raise Refused("Attach one Word file or workbook.")
        may_ask = ctx.may("ask", node)
        model = prompt_builder.brief(org, None, node, None, now, caller.model).model

        def work(slow_ctx: SlowContext) -> Outcome:
            held = content
            if attached := _attached(slow_ctx, ctx, path):
                held = _with_file(held, *attached)
            builder = Builder(org, line, held, now)
            if held.example and not node.restricted:
                _refuse_restricted(ctx, " ".join(one.text for one in builder.lines))
            last = form or (Plan.model_validate_json(held.plan) if held.plan else None)

            def ask(given: Json) -> str:
                if not may_ask:
                    raise Refused(f"Claude cannot be asked about {node.key} now.")
                if slow_ctx.ask_each is None:
                    raise NoKey("There is no Claude key.")
                body = request_body(given, builder.pictures, model)
                return slow_ctx.ask_each(org.key, node.key, "task type", [body])[0]

            try:
                try:
                    built = _by_form(builder, form) if form else builder.drafted(ask, last)
                except NoKey:
                    return _without_claude(builder, draft, last, bool(attached))
            except Refused as refusal:
                if form and not attached:  # the form stays open, with what was typed
                    raise
                return Outcome(draft, held, problem=str(refusal), by_form=bool(form))
            return Outcome(draft, held, built, by_form=bool(form))

        return Slow(self, work, turn=("task draft", draft.id))

    def finish(self, ctx: Context, result: Outcome) -> Reply:
        draft, content, built = result.draft, result.content, result.built
        if draft.version and own_draft(ctx, draft.id).version != draft.version:
            raise Refused("That draft was changed meanwhile.", "Send this correction again.")
        ctx.details["draft"] = draft.id
        data: dict[str, Any] = {"draft": draft.id}
        if not built:
            return self.unbuilt(ctx, result)
        draft = replace(draft, version=draft.version + 1, at=ctx.now)
        content = replace(content, plan=built.plan.model_dump_json(), spec=built.spec)
        task_drafts.put(ctx.tx, draft, content)
        line = line_of(ctx, ctx.org.nodes[draft.node])
        card = cards.card(draft, content, built, line.name, bool(draft.thread) and not result.by_form)
        if result.by_form:
            card = _changed_by_form(card, draft)
        data |= {"fields": [one.key for one in built.plan.fields], "proved": built.proved}
        name = f"{draft.id}-{draft.version}.{built.spec.extension}"
        opposite = File(f"{'passing' if built.verdict == 'fail' else 'failing'}-{name}", built.opposite)
        return Reply(
            card,
            data,
            file=File(f"sample-{name}", built.sample),
            more_files=(opposite,) if opposite.data else (),
        )

    def unbuilt(self, ctx: Context, result: Outcome) -> Reply:
        """Keeps the file, so that a correction need not bring it again. A draft that was sound stays as it was."""
        draft, problem = result.draft, result.problem
        if not result.content.spec:
            draft = replace(draft, version=draft.version + 1)
            task_drafts.put(ctx.tx, draft, result.content)
        state = "The draft is as it was." if result.content.spec else "There is no draft to propose yet."
        message = Message(
            text=f"{problem} {state}", note=draft.id, buttons=cards.buttons(draft, bool(result.content.spec))
        )
        if result.by_form:
            message = _changed_by_form(message, draft)
        return Reply(message, {"draft": draft.id, "problem": problem})


def _changed_by_form(message: Message, draft: Draft) -> Message:
    form = Button("Change…", TaskForm.words, {"draft": draft.id})
    return replace(
        message, buttons=tuple(form if one.label == form.label else one for one in message.buttons)
    )


def _with_file(content: Content, name: str, data: bytes) -> Content:
    if isolated.is_workbook(name):
        form, kept = isolated.cleaned_form(name, data)
        return replace(content, example=form, removed=("its properties",), is_form=True, kept=tuple(kept))
    example, removed = isolated.cleaned(name, data)
    return replace(content, example=example, removed=tuple(removed), is_form=False, kept=())


def _attached(slow_ctx: SlowContext, ctx: Context, path: str) -> tuple[str, bytes] | None:
    for file in ctx.caller.attachments:
        return file.name, slow_ctx.download(ctx.caller.channel, file, isolated.MAX_EXAMPLE_BYTES)
    if not path:
        return None
    try:
        with Path(path).open("rb") as opened:
            return Path(path).name, opened.read(isolated.MAX_EXAMPLE_BYTES + 1)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None


def _refuse_restricted(ctx: Context, text: str) -> None:
    if named := named_in(ctx.org, ctx.caller.who, text, ctx.now):
        raise Refused(f"That file names {min(named)}, which is restricted.", "Use another example.")


def _has_date_rule(builder: Builder) -> bool:
    rules = compile_rules(builder.org, builder.line, builder.now, None).rules
    return any(rule.setting and rule.setting.key == "format.date" for rule in rules)


def _by_form(builder: Builder, plan: Plan) -> Built:
    has_placeholders = any(PLACEHOLDER.search(one.text) for one in builder.lines)
    is_claudes = not simple.is_by_placeholders(plan)
    if builder.kind in ("example", "form") and not is_claudes and (has_placeholders or not plan.places):
        earlier = Plan.model_validate_json(builder.content.plan).review if builder.content.plan else []
        is_form = builder.kind == "form"
        plan = simple.with_placeholders(plan, builder.lines, _has_date_rule(builder), is_form, earlier)
    elif builder.kind == "letterhead" and not plan.keep_pictures:
        plan = builder.with_every_picture(plan)
    return builder.built(plan)


def _without_claude(builder: Builder, draft: Draft, last: Plan | None, has_new_file: bool) -> Outcome:
    """A file's placeholders are enough for a first draft. Anything else takes the form."""
    content = builder.content
    try:
        if has_new_file and builder.kind in ("example", "form"):
            if last:
                remark = first_words.not_read(content.said[-1] if content.said else "")
                plan = last.model_copy(update={"places": [], "claims": [], "remark": remark})
            else:
                plan = first_words.plan_from("\n".join(content.said), "Form" if content.is_form else "Letter")
                plan.naming = _naming_for(builder, plan.name)
            return Outcome(draft, content, _by_form(builder, plan), by_form=True)
        problem = "There is no Claude key here, so press Change… and fill in the form."
    except Refused as refusal:
        problem = str(refusal)
    return Outcome(draft, content, problem=problem, by_form=True)


def _naming_for(builder: Builder, name: str) -> str:
    taken = [one.deliverable.naming for one in builder.org.task_types(builder.line) if one.deliverable]
    return simple.naming_by_initials(name, taken)


def _with_upload(form: Form) -> Form:
    upload = Field("upload", "A Word example or letterhead, or a blank Excel form", "file", optional=True)
    return replace(form, fields=(*form.fields, upload))


class TaskNew(Drafting):
    """Drafts a task type from an attached letter or report, a blank letterhead or Excel form, or a sentence.

    You get its fields in plain words and a sample, correct it by replying, and then propose it.
    """

    words = "task new"
    form_title, form_fields, form_submit = "New task type", ("text!",), "Draft it"

    text: Annotated[
        Prose,
        help_text(
            "Such as: our engagement letter, signed by a manager and then a partner.", title="What is it for?"
        ),
    ] = ""
    line: Annotated[NodeKey, Option, help_text("The line that gets it. If left out, this channel's.")] = ""
    file: WordFile = ""

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        return _with_upload(super().form(only, **args))

    def place(self, ctx: Context) -> Node:
        return self.where_asked(ctx, self.line, self.text)

    def start(self, ctx: Context) -> Reply | Slow[Outcome]:
        if not (self.text or self.file or ctx.caller.attachments):
            return ctx.ask_for(self.form(line=self.place(ctx).key), "Say what it is for, or give an example.")
        return self.worked(ctx, self.begun(ctx), Content((self.text,)), self.file)


class TaskChange(Drafting):
    """Drafts a change to a task type, from your words or a new example that you attach."""

    words = "task change"
    form_title, form_fields, form_submit = "Change a task type", ("text!",), "Draft it"

    task: Annotated[Word, help_text("The task type. `tasks` lists them.")]
    text: Annotated[
        Prose, help_text("Such as: add a field for the deposit.", title="What should change?")
    ] = ""
    line: Annotated[NodeKey, Option, help_text("The line that has it. If left out, this channel's.")] = ""
    file: WordFile = ""

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        return _with_upload(super().form(only, **args))

    def place(self, ctx: Context) -> Node:
        return self.where_asked(ctx, self.line, "")

    def start(self, ctx: Context) -> Reply | Slow[Outcome]:
        task = ctx.task(self.place(ctx), self.task)
        if task is None:
            raise BadUsage("Name a task type.", "`tasks` lists them.")
        if not (self.text or self.file or ctx.caller.attachments):
            return ctx.ask_for(
                self.form(task=task.short_key, line=self.place(ctx).key), "Say what should change."
            )
        content = Content((self.text,), base=task.deliverable, plan=plan_of(task).model_dump_json())
        return self.worked(ctx, self.begun(ctx, task.key), content, self.file)


class TaskCorrect(Drafting):
    """Corrects your draft of a task type. A reply in the thread where you asked for it does the same."""

    words = "task correct"
    form_title, form_fields, form_submit = "Correct the draft", ("text!",), "Correct it"

    text: Annotated[
        Prose,
        help_text("Such as: the partner signs only if the fee is over 10,000.", title="What should change?"),
    ] = ""
    draft: DraftId = ""
    file: WordFile = ""

    def place(self, ctx: Context) -> Node:
        return ctx.org.nodes[own_draft(ctx, self.draft).node]

    def start(self, ctx: Context) -> Reply | Slow[Outcome]:
        draft = own_draft(ctx, self.draft)
        if not (self.text or self.file or ctx.caller.attachments):
            return ctx.ask_for(self.form(draft=draft.id), "Say what should change.")
        content = task_drafts.content_of(ctx.tx, draft)
        if len(content.said) > MAX_CORRECTIONS:
            raise RefusedWithButtons(
                f"A draft takes up to {MAX_CORRECTIONS} corrections.",
                "Propose it, and go on with `task change`.",
                *cards.buttons(draft, bool(content.spec))[:1],
            )
        return self.worked(ctx, draft, replace(content, said=(*content.said, self.text)), self.file)


class TaskForm(Drafting):
    """Drafts a simple task type from a form, with no model. In an attached file, each [Field name] becomes a field."""

    words = "task form"
    form_title, form_submit = "Task type", "Draft it"
    form_fields = ("name!", "fields", "signers", "code", "instructions")

    name: Annotated[Prose, help_text("Such as Engagement letter.")] = ""
    fields: Annotated[
        Prose,
        Option,
        help_text(
            "One to a line, as in Fee: money in $. Also text, address, paragraphs, number, percent, date, one of A / B."
        ),
    ] = ""
    signers: Annotated[
        Prose,
        Option,
        help_text("Such as: Manager, then Partner by lead. If left out, one reviewer.", title="Who signs"),
    ] = ""
    code: Annotated[
        Word,
        Option,
        help_text(
            "Such as EL, for 26GT301-EL-001. If left out, a new type has its initials.",
            title="Code in document numbers",
        ),
    ] = ""
    instructions: Annotated[Prose, Option, help_text("What Claude should write for this kind of task.")] = ""
    line: Annotated[NodeKey, Option, help_text("The line that gets it. If left out, this channel's.")] = ""
    draft: Annotated[Word, Option, help_text("The id of a draft to change. If left out, it begins one.")] = ""
    file: WordFile = ""

    @classmethod
    def form(cls, only: Sequence[str] = (), **args: Any) -> Form:
        form = super().form(only, **args)
        return _with_upload(replace(form, fields=(replace(form.fields[0], kind="line"), *form.fields[1:])))

    def place(self, ctx: Context) -> Node:
        if self.draft:
            return ctx.org.nodes[own_draft(ctx, self.draft).node]
        return self.where_asked(ctx, self.line, "")

    def start(self, ctx: Context) -> Reply | Slow[Outcome]:
        draft = own_draft(ctx, self.draft) if self.draft else self.begun(ctx)
        content = task_drafts.content_of(ctx.tx, draft) if self.draft else Content()
        old = Plan.model_validate_json(content.plan) if content.plan else Plan(name="")
        if not self.name:
            typed = {"fields": simple.as_lines(old), "signers": simple.signers_in_words(old)}
            typed |= {
                "name": old.name,
                "instructions": old.instructions,
                "draft": self.draft,
                "line": draft.node,
            }
            form = replace(self.form(**typed), source=self.again("Fill in the form…"))
            return ctx.ask_for(form, "Give the task type's name, and its `--fields`.")
        builder = Builder(ctx.org, line_of(ctx, self.place(ctx)), content, ctx.now)
        steps, naming = simple.signers_in(self.signers), old.naming
        if self.code:
            naming = simple.naming_with(self.code, naming)
        elif not draft.key and naming in ("", _naming_for(builder, old.name)):
            naming = _naming_for(builder, self.name)
        is_placed_again = (
            (content.example and simple.is_by_placeholders(old)) or self.file or ctx.caller.attachments
        )
        changes = {
            "naming": naming,
            "places": old.places if is_placed_again else following_steps(old, steps),
            "name": self.name,
            "instructions": self.instructions,
            "fields": simple.fields_in(self.fields, old.fields, _has_date_rule(builder)),
            "review": steps,
            "remark": "",
        }
        return self.worked(ctx, draft, content, self.file, old.model_copy(update=changes))
