"""Lists routines, and runs, pauses, resumes and removes them."""

from typing import Annotated, Literal

from bot.commands.answers.show import ShowAnswer
from bot.commands.base import Command, Needs, NodeKey, Option, Shown, Word, help_text
from bot.commands.confirmation import Confirming
from bot.commands.context import Context
from bot.commands.routines import cards, changed_files, drafts, states
from bot.commands.routines.drafts import RoutineId
from bot.commands.routines.ownership import why_barred
from bot.messages import Fact, Message, Reply, counted, dollars, said
from storage import routine_runs, routines
from storage.ids import new_id
from storage.routine_runs import BY_HAND, Run
from storage.routines import REQUEST, Routine
from tree.errors import Refused
from tree.readers import NOTHING
from tree.times import Instant

MAX_CARDS, RUNS_IN_CHAT, RUNS_FOR_SCRIPTS = 12, 15, 1_000
_FROM_NOW_ON = {
    "always": "From now on it runs whenever a file is edited or replaced.",
    "ignore": "From now on it ignores files that are edited or replaced. New files still run.",
    "ask": "From now on I will ask you when a file is edited or replaced.",
}


def found(ctx: Context, id: str, drafts_too: bool = False) -> Routine:
    """A routine of the caller's, or at a node that they manage. Any other looks like one that does not exist."""
    routine = routines.get(ctx.tx, id)
    if routine and routine.org == ctx.org.key and routine.state != "removed":
        if (ctx.built_in or ctx.is_me(routine.owner)) and (drafts_too or routine.state != "draft"):
            return routine
        if (
            routine.state != "draft"
            and routine.kind == REQUEST
            and ctx.may("manage", ctx.org.nodes[routine.node])
        ):
            return routine
    raise drafts.no_such_routine(id)


class Routines(Command):
    """Lists your routines, and all those where you lead, with each one's next run, last result and cost."""

    words = "routines"

    node: Annotated[NodeKey, help_text("Lists only those of this project or line. If left out, all.")] = ""

    def needs(self, ctx: Context) -> Needs:
        return [("rules", ctx.node(self.node))] if self.node else []

    def apply(self, ctx: Context) -> Reply:
        most = None if ctx.caller.surface.whole_lists else MAX_CARDS
        listed = cards.visible(ctx, ctx.node(self.node).key if self.node else ctx.org.key, most and most + 1)
        note = "There are more. Name a project to see its own." if most and len(listed) > most else ""
        text = "" if listed else "There are none yet."
        heading = Message("Routines", text=text, note=note, buttons=(cards.NEW, cards.DIGEST))
        data = {"routines": [cards.data(ctx, one) for one in listed[:most]]}
        return Reply(heading, data, tuple(cards.card(ctx, one) for one in listed[:most]))


class OnRoutine(Command):
    id: Annotated[RoutineId, help_text("The routine's id, which starts with RT-.")]

    def routine(self, ctx: Context) -> Routine:
        return found(ctx, self.id)

    def needs(self, ctx: Context) -> Needs:
        """Its owner can always stop it, even with no role left."""
        routine = self.routine(ctx)
        ctx.subject = routine.node
        return [] if ctx.is_me(routine.owner) else [("manage", ctx.org.nodes[routine.node])]

    def check_runnable(self, ctx: Context, routine: Routine) -> None:
        if routine.kind == REQUEST and (why := why_barred(ctx.org, routine.owner, routine.node, ctx.now)):
            known = ctx.knows(ctx.org.nodes[routine.node])
            raise Refused(f"That routine cannot run. {why if known else 'You may no longer ask there.'}")

    def tell_owner(self, ctx: Context, routine: Routine, did: str) -> None:
        if not ctx.is_me(routine.owner) and ctx.org.actor(routine.owner).active:
            text = f"{ctx.org.name_of(ctx.name)} {did} your routine {routine.id}."
            ctx.notify([routine.owner], Message(text=text), about=NOTHING)

    def reply(self, ctx: Context, text: str, routine: Routine) -> Reply:
        return Reply(Message(text=text), cards.data(ctx, routine), (cards.card(ctx, routine),))


class RoutineHistory(OnRoutine):
    """Shows a routine's latest runs, the silent ones too, with what each cost."""

    words = "routine history"

    def apply(self, ctx: Context) -> Reply:
        routine = self.routine(ctx)
        most = RUNS_FOR_SCRIPTS if ctx.caller.surface.whole_lists else RUNS_IN_CHAT
        known = cards.runs_shown(ctx, routine, RUNS_FOR_SCRIPTS + 1)
        runs, more = known[:most], len(known) > most
        rows = [cards.run_data(ctx, routine, run) for run in runs]
        facts: list[Fact] = []
        for run, row in zip(runs, rows, strict=True):
            parts = [
                row["node"] if routine.per_project else "",
                row["file"],
                cards.result(ctx, routine, run),
                f"stands for {counted(run.missed, 'missed run')} too" if run.missed else "",
                dollars(run.usd) if run.usd != 0 else "",
                run.id if run.state == "answered" and routine.kind == REQUEST else "",
            ]
            facts.append((routine.trigger.shown(run.due), " · ".join(filter(None, parts))))
        answered = [run for run in known if run.state == "answered" and routine.kind == REQUEST]
        buttons = tuple(ShowAnswer.button("Last answer", id=run.id) for run in answered[:1])
        text = "" if runs else "It has not run yet."
        note = f"These are the latest {most:,}. There are earlier runs too." if more else ""
        message = Message(f"Runs of {routine.id}", "", text, tuple(facts), note=note, buttons=buttons)
        return Reply(message, cards.data(ctx, routine) | {"runs": rows})


class RunRoutine(OnRoutine):
    """Queues one run of your routine now. Its schedule stays as it is."""

    words = "routine run"
    writes = operator = True
    form_title, form_fields, form_submit = "Run it now", ("file!",), "Run"

    file: Annotated[
        Word, Option, help_text("If it waits for files: the one to run it on, such as Field/gauge.csv.")
    ] = ""
    failed: Annotated[Word, Shown, help_text("The failed run to try again.")] = ""

    def apply(self, ctx: Context) -> Reply:
        routine = self.routine(ctx)
        if ctx.actor and not ctx.is_me(routine.owner):
            raise Refused("Only its owner may run a routine, since it asks in their name.")
        self.check_runnable(ctx, routine)
        under_way = routine_runs.in_state(ctx.tx, routine.id, "queued", "running")
        if (
            any(run.occasion.startswith(BY_HAND) and run.file == self.file for run in under_way)
            and not self.failed
        ):
            raise Refused("Nothing changed: it is already about to run.", "Its answer will follow.")
        occasion = BY_HAND + new_id("N")
        if self.failed:
            runs = self._failed_again(ctx, routine)
        elif not routine.pattern:
            if self.file:
                raise Refused("That routine runs by the clock, and takes no file.")
            runs = states.queue(ctx, routine, occasion, ctx.now)
        elif routine.per_project:
            raise Refused("That routine runs when a file arrives in a project.", "Put a file there.")
        elif not self.file:
            return ctx.ask_for(
                self.form(id=self.id), "It waits for files. Say which to run it on, with --file."
            )
        else:
            runs = [Run.new(routine, occasion, routine.node, ctx.now, file=self.file)]
            routine_runs.add(ctx.tx, runs[0])
        return said("It will run in a moment.", routine=routine.id, runs=[run.id for run in runs])

    def _failed_again(self, ctx: Context, routine: Routine) -> list[Run]:
        first = routine_runs.get(ctx.tx, self.failed)
        runs = [
            Run.new(
                routine, f"{BY_HAND}{self.failed}", run.node, ctx.now, file=run.file, identity=run.identity
            )
            for run in (
                routine_runs.of_occasion(ctx.tx, first) if first and first.routine == routine.id else ()
            )
            if run.state == "failed" and bool(run.file) == bool(routine.pattern)
        ]
        if not (added := [run for run in runs if routine_runs.add(ctx.tx, run)]):
            raise Refused("Nothing changed: this has already been tried again.")
        return added


class PauseRoutine(OnRoutine):
    """Pauses a routine until it is resumed. Its owner or a lead may."""

    words = "routine pause"
    writes = operator = True

    def apply(self, ctx: Context) -> Reply:
        routine = self.routine(ctx)
        if routine.state != "active":
            return self.reply(ctx, f"Nothing changed: it is {routine.state} already.", routine)
        self.tell_owner(ctx, routine, "paused")
        paused = states.halt(ctx, routine, "paused", f"By {ctx.org.name_of(ctx.name)}.", ctx.name)
        return self.reply(ctx, "Paused. A run that has begun will finish.", paused)


class ResumeRoutine(OnRoutine):
    """Starts a paused routine again. Files that came in the pause are run, but no missed time or failed run."""

    words = "routine resume"
    writes = operator = True

    def apply(self, ctx: Context) -> Reply:
        routine = self.routine(ctx)
        if ctx.actor and not ctx.is_me(routine.owner) and routine.paused_by != ctx.name:
            raise Refused(
                "Only its owner, or whoever paused it, may resume a routine.", "You can take it over."
            )
        if routine.state == "active":
            return self.reply(ctx, "Nothing changed: it is on already.", routine)
        self.check_runnable(ctx, routine)
        if routine.once is not None and routine.once <= ctx.now:
            raise Refused("Its one time has passed.", "Run it now, or edit it.")
        if routine.state == "stopped":
            drafts.check_room(ctx, routine)
        self.tell_owner(ctx, routine, "resumed")
        return self.reply(ctx, "It is on again.", states.activate(ctx, routine))


class RemoveRoutine(OnRoutine, Confirming):
    """Removes a routine for good. Its answers stay. Its owner or a lead may."""

    words = "routine remove"
    operator = True

    def routine(self, ctx: Context) -> Routine:
        return found(ctx, self.id, drafts_too=True)

    def apply(self, ctx: Context) -> Reply:
        routine = self.routine(ctx)
        if routine.state == "draft":
            routines.drop_draft(ctx.tx, routine.id)
            return said("Cancelled.", routine=routine.id)
        what = f"Remove {routine.id} for good? {cards.card(ctx, routine).text}"
        self.confirm(ctx, what, "Remove it", [], routine.id, routine.version)
        self.tell_owner(ctx, routine, "removed")
        states.remove(ctx, routine)
        return said("The routine is removed.", routine=routine.id, state="removed")


class DecideFiles(OnRoutine):
    """Runs or skips the files that a routine has held, because many came at once."""

    words = "routine files"
    writes = True

    choice: Annotated[Literal["run", "skip"], help_text("run to have Claude work on each, or skip.")]
    until: Annotated[Instant | None, Shown, help_text("When the last file on the card came.")] = None

    def apply(self, ctx: Context) -> Reply:
        routine = self.routine(ctx)
        if self.choice == "run":
            if not ctx.is_me(routine.owner):
                raise Refused("Only its owner may run a routine, since it asks in their name.")
            self.check_runnable(ctx, routine)
        held = routine_runs.in_state(ctx.tx, routine.id, "held")
        meant = [run for run in held if self.until is None or run.due <= self.until]
        for run in meant:
            if self.choice == "skip":
                routine_runs.change(ctx.tx, run, state="skipped", file="")
            else:
                routine_runs.change(ctx.tx, run, state="queued" if routine.state == "active" else "paused")
        ctx.details["files"] = len(meant)
        text = f"{counted(len(meant), 'file')} will be {'run' if self.choice == 'run' else 'skipped'}."
        if not meant:
            text = "Nothing changed: those files have been decided already."
        if rest := held[len(meant) :]:
            text += f" {counted(len(rest), 'more has', 'more have')} come since."
        buttons = cards.held_buttons(routine, rest) if rest else ()
        return Reply(Message(text=text, buttons=buttons), {"routine": routine.id, "files": len(meant)})


class DecideChanges(OnRoutine):
    """Says whether your routine runs on files that were edited or replaced: this time, or from now on."""

    words = "routine changes"
    writes = True

    choice: Annotated[
        Literal["run", "skip", "always", "ignore", "ask"],
        help_text("run or skip for those that wait. always, ignore or ask for later changes too."),
    ]
    until: Annotated[Instant | None, Shown, help_text("When the last file on the card changed.")] = None

    def apply(self, ctx: Context) -> Reply:
        routine, runs = self.routine(ctx), self.choice in ("run", "always")
        if not ctx.is_me(routine.owner):
            raise Refused("Only its owner may decide that, since it asks in their name.", "You can pause it.")
        if not routine.pattern:
            raise Refused("That routine runs by the clock, and takes no file.")
        if runs:
            self.check_runnable(ctx, routine)
        waiting = [] if self.choice == "ask" else changed_files.waiting(ctx, routine)
        meant = [one for one in waiting if self.choice == "ignore" or one.due <= (self.until or ctx.now)]
        for run in meant:
            if runs:
                routine_runs.change(ctx.tx, run, state="queued" if routine.state == "active" else "paused")
            else:
                routine_runs.change(ctx.tx, run, state="skipped", file="")
        lines = []
        if meant:
            outcome = "skipped" if not runs else "run" if routine.state == "active" else "run once it resumes"
            lines.append(f"{counted(len(meant), 'changed file')} will be {outcome}.")
        if self.choice in _FROM_NOW_ON:
            routine = routines.change(ctx.tx, routine, on_change=self.choice)
            lines.append(_FROM_NOW_ON[self.choice])
        text = " ".join(lines) or "Nothing changed: those files have been decided already."
        changed_files.close(ctx, routine, meant, text)
        changed_files.ask(ctx, routine)  # about any that changed after the card was shown
        ctx.details["files"] = len(meant)
        buttons = () if routine.on_change == "ask" else (cards.ask_again_button(routine),)
        data = {"routine": routine.id, "files": len(meant), "on_change": routine.on_change}
        return Reply(Message(text=text, buttons=buttons), data)
