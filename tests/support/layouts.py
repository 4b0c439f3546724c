"""An accounting firm whose job folders have no numbers."""

from tests.support import quick_yaml

PATTERN = "{Client}/{YYYY} {Name}"
TAX, AUDIT, OSPREY = "Kestrel Brewing/2026 Tax", "Kestrel Brewing/2025 Audit", "Osprey/2026 Tax"


class Practice:
    """Olga owns it, Lee leads tax, Ada leads advisory, and Max is a member of both."""

    def __init__(self, cli, path):
        self.cli, self.file, self.share = cli, path / "practice.yaml", path / "share"
        self.root = self.share / "Clients"
        self.tax = {"key": "tax", "grants": {"lead": "lee", "member": "max"}, "projects": []}
        self.advisory = {"key": "advisory", "grants": {"lead": "ada", "member": "max"}, "projects": []}
        self.firm = {
            "key": "wren",
            "people": {who: [f"slack:U0{who.upper()}"] for who in ("olga", "lee", "ada", "max")},
            "grants": {"owner": "olga"},
            "lines": [self.tax, self.advisory],
        }
        self.add(TAX, AUDIT, OSPREY)

    def add(self, *folders):
        for folder in folders:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
            (self.root / folder / "notes.txt").write_text(f"About {folder}")

    def move(self, old, new):
        (self.root / new).parent.mkdir(parents=True, exist_ok=True)
        (self.root / old).rename(self.root / new)

    def written(self):
        self.file.write_text(quick_yaml.dump(self.firm))
        return self.file

    def connected(self, pattern=PATTERN):
        self.tax |= {"storage_root": str(self.root), "key_pattern": pattern}
        self.cli.ok("apply", self.written())
        return self.cli.ok("scan")

    def projects(self):
        """The tax line's projects as `export` gives them, by folder."""
        lines = quick_yaml.load(self.cli.ok("export")["yaml"])["lines"]
        return {
            one.get("folder"): one
            for line in lines
            if line["key"] == "tax"
            for one in line.get("projects", ())
        }

    def is_as_exported(self):
        self.file.write_text(self.cli.ok("export")["yaml"])
        return self.cli.ok("plan", self.file)["changes"] == []

    def key(self, folder):
        return self.projects()[folder]["key"]

    def notes(self, key):
        return self.cli.ok("read", key, "notes.txt")["text"]
