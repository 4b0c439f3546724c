"""Tells whether a file or folder may be a guarded project's, wherever it now is.

A path proves nothing, since anyone on the share can drag, rename or copy a folder. So a guarded project's
folder is also known by its signs, which travel with it, and by the project's key and name.
It goes by what a listing says. Only a folder in another line with a guarded one's inode costs a look at the disk.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import accumulate

from storage.file_paths import MARK
from storage.folders.backends.base import Entry
from storage.folders.backends.kinds import is_local
from storage.folders.restricted.inodes import is_still_at
from tree.collection import Collection
from tree.common_words import EVERYDAY
from tree.errors import Refused
from tree.folder_layouts import as_named, layout_of
from tree.folder_lookup import numbered_names, recorded_ids, tracked_ids
from tree.folder_owners import address
from tree.keys import fold
from tree.nodes import Node
from tree.org import Org
from tree.plain_names import plain_names

# A key with fewer characters, or without both letters and digits, turns up in other names by chance.
DISTINCT_KEY_LENGTH = 5
# A name with fewer letters turns up inside other words by chance.
DISTINCT_NAME_LENGTH = 12

_WORD = re.compile(r"[^\W\d_]+|\d+")
_TWO_WORDS = re.compile(r"[^\W_][\W_]+[^\W_]")
_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

Words = tuple[str, ...]


class Shut(Refused):
    """It names neither the folder nor the project, since its reader may know of neither."""

    def __init__(self, what: str, owner: str) -> None:
        super().__init__(
            f"{what} shut. What may belong to a restricted or guarded project stays shut until its lead decides. "
            f"`folder check {owner}` asks them."
        )


def mark_of(org: str, project: str) -> str:
    """The name of the hidden file that marks the project's folder. It does not give the key away."""
    return MARK + sha256(f"{org} {project}".encode()).hexdigest()[:16]


def doubt_of(org: str, project: str) -> str:
    """The mark for a folder that only may be the project's. It shuts it alike, but is no proof of where it is from."""
    return mark_of(org, f"{project} ?")


def id_sign(line: Node, entry: Entry) -> str:
    """Stands in for a mark where none can be written: the storage's own id, which survives a move.

    A remote id holds in every line. An inode may mean another folder on another line's disk.
    """
    if not entry.id:
        return ""
    return f"id {line.key} {entry.id}" if is_local(line.storage_root) else f"id {entry.id}"


def is_id(sign: str) -> bool:
    return sign.startswith("id ")


def place_of(line: Node, path: str) -> str:
    return f"{line.key}:{path}"


def reference(place: str) -> str:
    """What a button or a command calls a place, without naming it."""
    return "F-" + sha256(place.encode(errors="surrogatepass")).hexdigest()[:10].upper()


def state_of(*entries: Entry) -> str:
    """Tells what a lead opened from whatever takes its place, or is merged into it."""
    facts = sorted((one.name, one.kind, one.size, one.modified, one.id) for one in entries)
    return sha256(ascii(facts).encode()).hexdigest()[:16]


def walls_of(org: Org) -> "Walls":
    return org.nodes.view(Walls)


class Walls:
    """The org's guarded projects. Each method gives the keys of those that something may belong to."""

    def __init__(self, nodes: Collection[Node] | tuple[()] = ()) -> None:
        self.projects = {node.key: node for node in nodes if node.is_guarded}
        org = next((node.key for node in nodes if node.kind == "org"), "")
        patterns = {node.key_pattern for node in nodes if node.key_pattern}
        self._patterns = [found for text in sorted(patterns) if (found := layout_of(text).numbered)]
        self.folder_ids = tracked_ids(nodes) if nodes else {}
        self.recorded_ids = recorded_ids(nodes) if nodes else {}
        self.numbered_names = numbered_names(nodes) if nodes else {}
        self.missing_names: dict[Words, list[Node]] = {}
        for node in nodes:
            if node.folder_gone and _is_telling(name := node.folder.rpartition("/")[2]):
                self.missing_names.setdefault(_words(name), []).append(node)
        self._signs: dict[str, set[str]] = {}
        self._inodes: dict[
            str, list[tuple[Node, Node]]
        ] = {}  # with the line that it was seen in, and whose it is
        self._asked: dict[str, set[str]] = {}
        self._distinct_keys, self._plain_keys, self._names = _Phrases(), _Phrases(), _Phrases()
        self._secret_names, self._plain_names = _Spellings(), _Spellings()
        self._bearers = nodes.view(plain_names) if nodes else {}
        for name in self._bearers:
            self._plain_names.add(_words(name), name)
        self.restricted = [key for key, node in self.projects.items() if node.restricted]
        self._opened = {key: set(node.watch.opened) for key, node in self.projects.items()}
        for key, project in self.projects.items():
            for sign in (mark_of(org, key), doubt_of(org, key), *_recorded_signs(project)):
                self._signs.setdefault(sign, set()).add(key)
                seen_in, _, inode = sign.removeprefix("id ").rpartition(" ")
                if nodes and (home := nodes.get(seen_in)) and is_local(home.storage_root):
                    self._inodes.setdefault(inode, []).append((home, project))
            for place in project.watch.asked:
                self._asked.setdefault(place, set()).add(key)
            (self._distinct_keys if _is_distinct(key) else self._plain_keys).add(_words(key), key)
            for name in (*project.names, *self._job_names(project.folder.rpartition("/")[2])):
                self._names.add(_words(name), key)
                if project.restricted and _is_telling(name) and _words(name) != _words(key):
                    self._secret_names.add(_words(name), key)
        for key, words in self._telling_folders(nodes).items():
            self._secret_names.add(words, key)
            if client := _words(self.projects[key].client):  # as in Rook - Hostile Takeover, with no year
                self._secret_names.add(client + _without_numbers(" ".join(words)), key)
        self.has_ids = any(not sign.startswith(MARK) for sign in self._signs)

    def id_signs(self, line: Node, entry: Entry) -> list[str]:
        """The signs that a folder bears by its id.

        Where birth times do not settle it, an inode from another line counts unless that folder is still there.
        """
        signs = [sign for sign in (id_sign(line, entry), entry.lasting_id) if sign]
        for home, project in self._inodes.get(entry.id, ()):
            unsettled = home.key != line.key and not (project.folder_id and entry.lasting_id)
            if unsettled and not is_still_at(home.storage_root, project.folder, entry.id):
                signs.append(id_sign(home, entry))
        return signs

    def is_stray(self, line: Node, host: str, name: str, id: str = "") -> bool:
        """Whether a folder inside the project `host` is another job's, by its id or its whole numbered name.

        With no id to go by, the name of a job's folder that is missing counts too. One that a guard shuts is no
        stray, since its lead decides about that.
        """
        owners = self.recorded_ids.get(id, []) if id else self.missing_names.get(_words(name), [])
        return any(
            one.key != host
            and one.state != "archived"
            and (not one.is_guarded or self.is_safe_in(one.key, line))
            for one in (*owners, *self.numbered_names.get(address("", name), ()))
        )

    def by_entry(self, line: Node, path: str, entry: Entry, owner: str) -> set[str]:
        """For a file or folder inside the folder of the project `owner`, by what a listing says of it."""
        words = _words(entry.name)
        keys = self._distinct_keys.within(words) | self._secret_names.within(entry.name)
        for called, at_home in (self._bearers[name] for name in self._plain_names.within(entry.name)):
            keys |= set() if owner in at_home else called
        if entry.kind == "folder":
            keys |= self._plain_keys.starting(words) | self._by_id(line, entry)
            keys |= self.by_job_name(entry.name)
            # A name such as Site Survey is in every job, so an unrestricted one counts only once it is lost.
            keys |= {key for key in self._names.within(words, 2) if self.projects[key].watch.lost}
        if keys and self.by_key(owner):
            # The files of a project such as 26GT399-2 bear its own key, and with it that of 26GT399.
            own = _Phrases()
            own.add(_words(owner), owner)
            keys -= self.by_key(owner) if own.within(words) else set()
        return self.undecided(keys - {owner}, line, path, state_of(entry)) if keys else keys

    def by_key_or_id(self, line: Node, path: str, entry: Entry, owner: str) -> set[str]:
        """As `by_entry` for a folder, without those that only its name points to."""
        keys = self.by_entry(line, path, entry, owner)
        if not keys:
            return keys
        jobs = {fold(key) for key in self.job_keys(entry.name)}
        sure = self.by_key(entry.name) | self._by_id(line, entry)
        return self.undecided({key for key in keys if key in sure or fold(key) in jobs}, line, path)

    def by_signs(self, line: Node, path: str, signs: Iterable[str]) -> set[str]:
        """For a folder, by its `marks_in` and its id."""
        return {
            key for sign in signs for key in self.undecided(self._signs.get(sign, set()), line, path, sign)
        }

    def marks_in(self, line: Node, path: str, entries: Sequence[Entry]) -> list[str]:
        """A mark that could not be removed on opening is passed over only while the folder stays as it was."""
        marks = [entry.name for entry in entries if entry.name in self._signs]
        return [mark for mark in marks if self.undecided(self._signs[mark], line, path, state_of(*entries))]

    def by_question(self, line: Node, path: str) -> set[str]:
        """For a job's folder that a lead has been asked about."""
        return set(self._asked.get(place_of(line, path), ()))

    def by_key(self, path: str) -> set[str]:
        return self._distinct_keys.within(_words(path))

    def by_job_name(self, folder: str) -> set[str]:
        """For a folder that is named as a job's is, with a guarded project's name under any number."""
        return {key for name in self._job_names(folder) for key in self.by_name(name)}

    def by_name(self, job: str) -> set[str]:
        """For the name that a job would get from its folder."""
        return self._names.exactly(_words(job)) | self._names.within(_words(job), 2)

    def by_plain_name(self, job: str) -> set[str]:
        """The restricted projects whose name, client and year aside, is in the name that a job would get."""
        return {key for name in self._plain_names.within(job) for key in self._bearers[name].called}

    def job_keys(self, folder: str) -> list[str]:
        """The keys that a folder's name would give it as a job's, in any line."""
        return [job.key for pattern in self._patterns if (job := pattern.match(folder))]

    def by_any_word(self, path: str) -> set[str]:
        """Those whose name a path may give away."""
        return self._names.within(_words(path))

    def undecided(self, keys: set[str], line: Node, path: str, state: str = "") -> set[str]:
        """Without those whose lead has opened this place in this state. A job folder's name has no state.

        A project whose only guard is its line's sheds nothing inside that line, and is left out there.
        """
        return {
            key
            for key in keys
            if (place_of(line, path), state) not in self._opened[key] and not self.is_safe_in(key, line)
        }

    def is_safe_in(self, key: str, line: Node) -> bool:
        project = self.projects[key]
        return not project.restricted and project.watch.guards == (line.key,)

    def _by_id(self, line: Node, entry: Entry) -> set[str]:
        return {key for sign in self.id_signs(line, entry) for key in self._signs.get(sign, ())}

    def _telling_folders(self, nodes: Iterable[Node]) -> dict[str, Words]:
        """The names that restricted projects' unnumbered folders have on the share, where they tell them apart.

        Years aside, 2026 Tax is one word, and 2026 Self Assessment is in the names of open jobs too.
        """
        found, wordings = {}, _Phrases()
        for key in self.restricted:
            name = as_named(self.projects[key].folder).rpartition("/")[2]
            wording = _without_numbers(name)
            if _is_telling(" ".join(wording)) and not self._job_names(name) and _words(name) != _words(key):
                found[key] = _words(name)
                wordings.add(wording, key)
        for node in nodes if found else ():
            if node.folder and not node.restricted:
                for key in wordings.within(_without_numbers(node.folder)):
                    found.pop(key, None)
        return found

    def _job_names(self, folder: str) -> list[str]:
        return [job.name for pattern in self._patterns if (job := pattern.match(folder))]


class _Phrases:
    """Finds runs of words in a name, in a time that does not grow with the number of projects."""

    def __init__(self) -> None:
        self._keys: dict[Words, set[str]] = {}
        self._lengths: set[int] = set()

    def add(self, words: Words, key: str) -> None:
        if words:
            self._keys.setdefault(words, set()).add(key)
            self._lengths.add(len(words))

    def exactly(self, words: Words) -> set[str]:
        return set(self._keys.get(words, ()))

    def starting(self, words: Words) -> set[str]:
        return {key for length in self._lengths for key in self._keys.get(words[:length], ())}

    def within(self, words: Words, shortest: int = 1) -> set[str]:
        return {
            key
            for length in self._lengths
            if length >= shortest
            for start in range(len(words) - length + 1)
            for key in self._keys.get(words[start : start + length], ())
        }


class _Spellings:
    """Finds names whose words are apart or run together. A short one must begin and end where a word does."""

    def __init__(self) -> None:
        self._keys: dict[str, set[str]] = {}
        self._lengths: dict[str, set[int]] = {}  # by the first two characters

    def add(self, words: Words, key: str) -> None:
        text = "".join(_parts(words))
        self._keys.setdefault(text, set()).add(key)
        self._lengths.setdefault(text[:2], set()).add(len(text))

    def within(self, name: str) -> set[str]:
        if not self._keys:
            return set()
        parts = _parts(_words(_CAPITAL.sub(" ", name)))
        text, edges = "".join(parts), {0, *accumulate(map(len, parts))}
        return {
            key
            for start in range(len(text))
            for length in self._lengths.get(text[start : start + 2], ())
            if length >= DISTINCT_NAME_LENGTH or {start, start + length} <= edges
            for key in self._keys.get(text[start : start + length], ())
        }


def _parts(words: Words) -> list[str]:
    """Numbers are fenced off, so that Lot 7 is never found in Lot 71."""
    return [f"#{word}#" if word.isdigit() else word for word in words]


def _recorded_signs(project: Node) -> list[str]:
    """The folder's recorded id counts where it has no mark, or may have had none before it was replaced."""
    signs = [project.watch.sign, *project.watch.former_signs]
    if project.folder_id and (is_id(project.watch.sign) or project.found_id):
        # As a local folder bears it, and as a remote one does.
        signs += [project.folder_id, f"id {project.folder_id}"]
    return [sign for sign in signs if sign]


def _words(name: str) -> Words:
    return tuple(_WORD.findall(fold(name)))


def _without_numbers(name: str) -> Words:
    return tuple(word for word in _words(name) if not word.isdigit())


def _is_telling(name: str) -> bool:
    """Whether a name is unlikely to be another job's by chance, as one word or Site Survey would be."""
    return bool(_TWO_WORDS.search(name)) and not set(_words(name)) <= EVERYDAY


def _is_distinct(key: str) -> bool:
    bare = "".join(_words(key))
    return len(bare) >= DISTINCT_KEY_LENGTH and not bare.isdigit() and not bare.isalpha()
