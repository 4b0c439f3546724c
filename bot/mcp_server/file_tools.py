"""Claude's own tools for a project's files and documents, as an outside app gets them."""

from typing import ClassVar, NoReturn

from pydantic import ConfigDict

from bot.json_object import Json
from bot.mcp_server.base import AppTool, Call, Key, TaskKey
from bot.tool_calls import together
from bot.tool_calls.workspace import Workspace
from bot.tools import documents, files, query
from bot.tools.base import Result, Tool
from bot.tools.task_types import TaskState
from storage.requests import Request
from tree.compiler import compile_rules
from tree.errors import Refused
from tree.nodes import Node

_FOR_CHAT = ("send", "chart")  # arguments that post a file under an answer


class Borrowed(AppTool):
    """Takes the arguments of `tool`, which checks them itself, and a project."""

    model_config = ConfigDict(extra="allow")

    tool: ClassVar[type[Tool]]

    project: Key

    @classmethod
    def arguments(cls) -> Json:
        own, inner = super().arguments(), cls.tool.offer().definition["input_schema"]
        taken = {name: one for name, one in inner["properties"].items() if name not in _FOR_CHAT}
        if "path" in taken:
            taken["path"] = {
                "type": "string",
                "description": "From the project's folder, such as Notes/plan.docx",
            }
        return {
            "type": "object",
            "properties": own["properties"] | taken,
            "required": [*own["required"], *inner["required"]],
        }

    def decide(self, call: Call) -> None:
        call.enter(self.project)
        call.require(self.tool, self.task_type(call), self.model_extra)

    def task_type(self, call: Call) -> Node | None:
        return None

    async def run(self, call: Call) -> Result:
        given, org, node, one = self.model_extra or {}, call.org, call.place, call.connection
        takes = [name for name in self.tool.model_fields if name not in _FOR_CHAT]
        if given.keys() - takes:
            raise Refused(f"{self.name} takes only {', '.join([*type(self).model_fields, *takes])}.")
        request = Request(
            "", org.key, one.workspace, "", "", "", False, one.account, "", "", call.now, node=node.key
        )
        if task := self.task_type(call):
            request = request._replace(task=task.key)
        tasks = TaskState(org, task, compile_rules(org, node, call.now, task))
        workspace = Workspace(call.runtime.threads, request, {}, tasks, _out_of_reach, _out_of_reach)
        result, failed = await together.run_call(
            call.runtime.threads, workspace, together.Call(self.tool, given)
        )
        if failed:
            raise Refused(result.text)
        call.details["sent"] = sorted({passage.sha256 for passage in result.passages})
        return result


def _out_of_reach(*_: object) -> NoReturn:
    raise Refused("An outside app reaches no channel, and one project at a time.")


class ListFiles(Borrowed):
    """Lists a project's folder, or a folder in it."""

    name = "files_list"
    tool = files.ListFiles


class SearchFiles(Borrowed):
    """Gives the ten best pages of a project's files and accepted answers, or of the folder or file at `path`.
    Give 1 to 8 searches at once, each a few words that the page itself would use. A "quoted phrase" must match.
    """

    name = "files_search"
    tool = files.SearchFiles


class ReadFile(Borrowed):
    __doc__ = files.ReadFile.__doc__

    name = "files_read"
    tool = files.ReadFile


class QueryTables(Borrowed):
    __doc__ = query.QueryTables.__doc__

    name = "files_query"
    tool = query.QueryTables


class ReadDocument(Borrowed):
    """Reads one page of a reference document that is named in the rules, or finds text in it.
    For a task type's document, give `task`.
    """

    name = "documents_read"
    tool = documents.ReadDocument

    task: TaskKey = ""

    def task_type(self, call: Call) -> Node | None:
        return call.task(self.task)
