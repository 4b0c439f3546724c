"""The findings as a reply, and as a file that can be attached to a bug report."""

import json
import platform
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

from bot.claude.rejections import naming
from bot.messages import Message, Reply, counted
from bot.programs.doctor.findings import Finding
from tree.times import minute_of

PACKAGES = ("loadpath", "anthropic", "slack-bolt", "slack-sdk", "microsoft-teams-apps", "genai-prices")


def reply_of(findings: list[Finding], *notes: str, **more: object) -> Reply:
    findings = [f._replace(remedy=naming(f.remedy, f.of)) for f in findings]
    faults = sum(bool(f.remedy) for f in findings)
    found = [(f, f"{f.found} {f.private}".strip()) for f in findings]
    facts = tuple((f"{f.result:<4} {f.name}", f"{text} {f.remedy}".strip()) for f, text in found)
    checks = [
        {"check": f.name, "found": text, "remedy": f.remedy, "ok": not f.remedy}
        for f, text in found
        if not f.skipped
    ]
    skipped = [{"check": f.name, "found": text} for f, text in found if f.skipped]
    total = f"{counted(faults, 'problem')} found."
    if headlines := [f.headline for f in findings if f.headline]:
        total = " ".join([*headlines, f"{counted(faults, 'other problem')} found." if faults else ""]).strip()
    untried = f"{counted(len(skipped), 'check')} could not be made." if skipped else ""
    note = " ".join(filter(None, (total, untried, *notes)))
    return Reply(
        Message(facts=facts, note=note), {"failed": faults, "checks": checks, "skipped": skipped, **more}
    )


def report_of(findings: list[Finding]) -> str:
    """Writes the report, with accounts numbered, and text only for findings that name no node, path or workspace."""
    homes = list(dict.fromkeys(finding.of for finding in findings if finding.of))
    checks = []
    for finding in findings:
        check: dict[str, object] = {"check": finding.check, "result": finding.result}
        if finding.of:
            check["account"] = homes.index(finding.of) + 1
        if finding.shareable:
            check |= {"found": finding.found, "remedy": finding.remedy}
        checks.append(check)
    versions = {"python": platform.python_version(), "system": platform.system()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return json.dumps({"at": minute_of(time.time()), "versions": versions, "checks": checks}, indent=1) + "\n"
