"""`loadpath import` of 1,000 pasted copies, and `mount` and `drift` of 10,000 projects."""

import random
from dataclasses import replace

from bot.tools import catalogue
from storage.firm_file.dump import firm_text
from tests.benchmarks.firms import CASES, LARGE, REASONS, SUBJECTS, VERBS
from tests.benchmarks.processes import loadpath
from tests.benchmarks.results import figure, row

COPIES, SHARED_RULES, OWN_RULES = 1_000, 70, 3
SECONDS = 20


async def run(lab):
    home, folder = lab.folder(), lab.folder()
    write_copies(folder)
    runs = {f"import, {COPIES:,} copies": loadpath(home, "import", folder, "--to", home / "draft.yaml")}
    loadpath(home, "apply", with_folders(lab.org(LARGE), lab.folder()))
    for words, note in (("mount", "first"), ("drift", "none"), ("mount --compiled", "every file rewritten")):
        runs[f"{words}, {LARGE} ({note})"] = loadpath(home, *words.split())
    return [
        row(
            f"`loadpath {name.replace(',', '`,', 1)}",
            one.seconds,
            "s",
            f"CPU {figure(one.cpu_seconds)} s",
            under=SECONDS,
        )
        for name, one in runs.items()
    ]


def write_copies(folder):
    """One rule in a hundred is missing from a copy, and one is in another wording."""
    chance = random.Random(1)

    def rule():
        return f"{' '.join(map(chance.choice, (VERBS, SUBJECTS, CASES, REASONS)))} (form {chance.randrange(9999)})."

    shared = [rule() for _ in range(SHARED_RULES)]
    for number in range(COPIES):
        kept = (text.replace("form", "old form") if chance.random() < 0.01 else text for text in shared)
        rules = [*(text for text in kept if chance.random() > 0.01), *(rule() for _ in range(OWN_RULES))]
        (folder / f"26GT{number:03}.md").write_text(
            f"# Job {number}\n\n" + "".join(f"- {r}\n" for r in rules)
        )


def with_folders(org, top):
    for line in org.children(org.root, "line"):
        root = top / "files" / line.key
        org = org.put(replace(line, storage_root=str(root)))
        for project in (node for node in org.subtree(line) if node.kind == "project"):
            (root / org.nodes[project.parent].short_key / f"{project.key}_Job").mkdir(parents=True)
    (top / "firm.yaml").write_text(firm_text(org, [], 0, catalogue.names()))
    return top / "firm.yaml"
