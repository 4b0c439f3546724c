"""What an answer's record keeps of each query on a spreadsheet."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class TableRead:
    name: str  # in the query
    path: str
    sha256: str  # of the file
    rows: int
    left_out: int  # titles, totals and notes
    sheet: str = ""


@dataclass(frozen=True, slots=True)
class QueryRun:
    id: str
    sql: str
    tables: tuple[TableRead, ...]
    rows: int  # of the result
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # the notes that may make the result wrong
    file: str = ""  # the name of one that was made of the result
    file_sha256: str = ""
    briefs: tuple[str, ...] = ()  # for the card: the rows with numbers that were left out, and the like
    unused: tuple[TableRead, ...] = ()  # tables like those that it read
    paths: tuple[str, ...] = ()  # all the files that it was given, in order, so that it can be run again

    def replaced_by(self, later: "QueryRun") -> "QueryRun":
        """Without its file, whose name a later query took. The card says so if anything is lost by that."""
        lost = [f"an earlier {self.file} was replaced, and is not posted"]
        briefs = (*self.briefs, *(lost if self.file_sha256 != later.file_sha256 else ()))
        return replace(self, file="", file_sha256="", briefs=briefs)

    def erased(self) -> "QueryRun":
        """Keeps the counts and hashes, and no words."""
        tables = tuple(replace(one, name="", path="(erased)", sheet="") for one in self.tables)
        return QueryRun("", "", tables, self.rows, file_sha256=self.file_sha256)
