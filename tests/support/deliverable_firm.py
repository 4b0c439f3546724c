"""A firm with folders and deliverables, and short ways to make and read those."""

import io
import shutil
from copy import deepcopy
from functools import cache

import docx
import yaml

from bot.demo.firm import SAMPLE
from tests.fakes.claude import Use
from tests.support.world import FIRM, in_days

FIELDS = {
    "tested": in_days(-1),
    "gauge": "NG-2",
    "proctor": "P-1",
    "max_density": "115.8",
    "tests": [
        {"test": "4", "location": "13+50, 8 ft R", "dry_density": "112.3"},
        {"test": "5", "location": "14+50, 5 ft L", "dry_density": "114.7"},
    ],
    "remarks": "Roll 13+50 again, and repeat test 4.",
}
ASKING = f"Density report please: 112.3 and 114.7 pcf, maximum 115.8, on {FIELDS['tested']}."
DRAFT = "26GT301-DR-001_r1_draft.docx"
SITE_NOTE = {"key": "site-note", "deliverable": {"fields": ["weather", {"key": "seal", "reviewer": True}]}}


class Share:
    def __init__(self, root):
        self.root = root
        self.harbor, self.cedar = root / "2026/26GT301_Harbor Road", root / "2026/26GT302_Cedar Bridge"
        self.reports = self.harbor / "Reports"
        for folder in (self.harbor / "Lab", self.cedar, root / "2026/26GT399_Falcon Takeover"):
            folder.mkdir(parents=True)
        (self.harbor / "Lab/results.csv").write_text("Test;Dry density\n4;112,3\n")
        (self.cedar / "secret.txt").write_text("Cedar's own")

    def filed(self):
        return sorted(path.name for path in self.reports.glob("[!.]*"))


def write_firm(folder, share):
    shutil.copytree(SAMPLE.with_name("templates"), folder / "templates")
    (folder / "firm.yaml").write_text(_firm_text().replace("SHARE_ROOT", str(share.root)))
    return folder / "firm.yaml"


@cache
def _firm_text():
    firm = yaml.load(FIRM.read_text(), yaml.CSafeLoader)
    geo, density = firm["lines"][0], yaml.load(SAMPLE.read_text(), yaml.CSafeLoader)["lines"][0]["tasks"][0]
    firm["rules"].append({"id": "R-03", "text": "Fill must reach 95 %.", "sets": {"compaction.min": 95}})
    geo |= {
        "storage_root": "SHARE_ROOT",
        "key_pattern": "{YY}GT{NNN}_{Name}",
        "tasks": [density, SITE_NOTE],
    }
    return yaml.dump(firm, Dumper=yaml.CSafeDumper, sort_keys=False, width=200)


def fields(dry_density=None, **changes):
    found = deepcopy(FIELDS) | changes
    if dry_density is not None:
        found["tests"][0]["dry_density"] = dry_density
    return {key: value for key, value in found.items() if value is not None}


def deliver(**changes):
    return Use("tasks_deliver", {"fields": fields(**changes), "note": "Taken with NG-2 [R-10 v1]."})


def words_in(file):
    document = docx.Document(io.BytesIO(file) if isinstance(file, bytes) else file)
    parts = (document.sections[0].header._element, document.element.body)
    return "\n".join(paragraph.text for part in parts for paragraph in part.xpath(".//w:p"))


async def cards(office, channel, thread, count=1):
    def found():
        replies = office.slack.replies(channel, thread)
        shown = [m for m in replies if m.buttons not in ([], ["Stop"]) and not m.streaming]
        return len(shown) >= count and shown

    return await office.slack.until(found, 20)


async def attached(office, channel, thread, count=1):
    def found():
        files = [
            office.slack.files[f["id"]] for m in office.slack.replies(channel, thread) for f in m.files or ()
        ]
        return len(files) >= count and files

    return await office.slack.until(found, 20)


async def accept(office, user, card, answers=None):
    form = await office.form(user, card, "Accept")
    return await office.told(user, office.slack.submit(user, form, answers))
