"""The tools that search and read other projects. `ctx.projects` holds only those that may be sources."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from bot.json_object import Json
from bot.tools.base import Page, Result, Tool, ToolContext
from bot.tools.search import SearchTool
from bot.tools.table_hits import tables_found
from storage.answers import FileRead
from storage.file_paths import shown
from storage.search.values import Hit

UNSEARCHED = "Some files of other projects were not searched. A search of one project names them."
LATE = "The search index is behind, so some files of other projects were not searched yet."
ProjectName = Annotated[str, Field(description="A key, or words of its name or folder")]


def _name(project: str, path: str) -> str:
    return f"{project}: {path}" if project else path


class SearchProjects(SearchTool):
    """Like files_search, over this project and others, closed ones too: all, or those that `project` matches."""

    name = "projects.search"
    needs = "ask"  # each project that is reached takes `read`
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True
    is_source = True

    project: ProjectName = ""

    def run(self, ctx: ToolContext) -> Result:
        from storage.search.as_text import passages_of, remarks
        from storage.search.coverage import BEHIND

        files, projects = ctx.files, ctx.projects
        keys = [node.key for node in projects.some(self.project)]
        results = projects.search(keys, self.as_query(files.timezone))
        if len(keys) > 1 and results.gaps:  # they name files, and would draw on projects that had no hit
            gaps = (LATE if why.startswith(BEHIND) else UNSEARCHED for _, why in results.gaps)
            results = replace(results, gaps=[("", why) for why in dict.fromkeys(gaps)])
        named = dict.fromkeys(keys if len(keys) == 1 else (hit.project for hit in results.hits))

        def read(hit: Hit) -> bytes:
            return projects.folder(hit.project)[1].read(hit.path)[1]

        lines = [
            remarks(results, files.timezone, projects.home),
            *tables_found(files.reader, results.hits, read, projects.home),
            projects.named([projects.org.nodes[key] for key in named]) if named else "",
            projects.limit,
        ]
        result = files.counted(
            "\n".join(filter(None, lines)), passages=passages_of(results, projects.home, files.timezone)
        )
        for hit in results.hits:
            if hit.passages and hit.kind != "accepted":
                name = _name("" if hit.project == projects.home else hit.project, hit.path)
                files.gaps.add(FileRead(name, hit.sha256, searched=True))
        for _, why in results.gaps:
            files.gaps.missed("", why)
        return result


class ReadProject(Tool):
    """Reads a file of another project, as files_read does, or lists a folder of it. If `project` matches several,
    it lists those.
    """

    name = "projects.read"
    needs = "ask"
    changes = False
    reads_project_data = True
    sends_outside = False
    rehearsal = "recorded"
    only_reads = True
    is_source = True

    project: ProjectName
    path: str = ""
    page: Page = 1
    look: bool = False

    @classmethod
    def on_failure(cls, ctx: ToolContext, arguments: Json, why: str) -> None:
        if path := arguments.get("path"):
            ctx.files.gaps.missed(_name(str(arguments.get("project", "")), str(path)), why)

    def run(self, ctx: ToolContext) -> Result:
        from storage.folders.as_text import listing_text

        files, projects = ctx.files, ctx.projects
        found = projects.some(self.project)
        if len(found) > 1 and not self.path:
            return files.counted(projects.named(found))
        other, folder = projects.folder(self.project)
        entry = folder.find(self.path)
        if entry.entry.kind == "folder":
            listing = listing_text(folder.list(self.path, self.page), files.timezone)
            return files.counted(f"{projects.named(found)}\n{listing}")
        path, data = folder.read(entry)
        reading = files.reader.read(path, data, self.page, self.look, files.room())
        result, name = files.pages(path, reading, other), _name(other, path)
        pages = tuple(range(reading.page, reading.last + 1))
        files.gaps.add(FileRead(name, reading.sha256, pages=pages, page_count=reading.pages))
        files.gaps.looked(name, pages, reading.unseen)
        for why in reading.unread:
            files.gaps.missed("", f"In {shown(name)}, {why}")
        return result
