"""The tool that proposes a rule in the asker's name, with everyone who spoke in the thread as an author too."""

from typing import Annotated

from pydantic import Field

from bot.tools.base import Asker, CommandTool, Result


class ProposeRule(CommandTool):
    """Proposes a rule for this project in the asker's name. Use it only when they ask you to remember
    something or to make it a rule: you have no other memory. It has no effect until a lead approves it, so
    never say that it has been saved.
    """

    name = "rules.propose"
    needs = "propose"
    changes = True
    reads_project_data = False
    sends_outside = False
    rehearsal = "recorded"

    text: Annotated[str, Field(description="The rule, as one instruction that stands alone")]
    sets: Annotated[str, Field(description="KEY=VALUE if it fixes one value; reuse a key in the rules")] = ""
    reason: str = ""

    def apply(self, asker: Asker) -> Result:
        arguments = self.model_dump() | {"node": asker.node.key, "coauthors": asker.voices()}
        proposal = asker.run("rule propose", arguments)["proposal"]
        return Result(f"Proposed as {proposal}. It does not apply until somebody else approves it.")
