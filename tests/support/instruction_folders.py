"""Short ways to lay out instruction files, and to see what Claude Code would load from them."""

import re
import time

from bot.tools import catalogue
from storage.firm_file.load import load
from tree.compiler import compile_rules


def lay(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def imported(cli, source, *options):
    """The report, and the org of the draft, which has passed `check`."""
    to = source.parent / f"draft-{len(list(source.parent.glob('draft-*')))}.yaml"
    report = cli.ok("import", source, "--to", to, *options)
    cli.ok("check", to)
    return report, load(to, time.time(), catalogue.names()).org


def texts(org, key):
    return [rule.text for rule in compile_rules(org, org.nodes[key], time.time()).rules]


def cascade(folder, top):
    """Every CLAUDE.md from `top` down to the folder, without its comments."""
    chain = [above for above in (*reversed(folder.parents), folder) if above.is_relative_to(top)]
    files = [above / "CLAUDE.md" for above in chain if (above / "CLAUDE.md").exists()]
    return re.sub(r"(?m)^<!--.*-->$", "", "\n".join(file.read_text() for file in files))


def loaded(folder, top):
    return sorted(re.findall(r"(?m)^- \[(\S+ v\d+)\]", cascade(folder, top)))


def snapshot(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
