"""A file's path means one file for good, though phones give every photo one name."""

import io
import json
from contextlib import closing
from types import SimpleNamespace

import pytest
import yaml
from PIL import Image

from bot.commands.deliverables import photos as gathering
from storage import attachment_names, requests
from storage.attachment_names import Sent
from storage.database import Database
from storage.documents.writers.pictures import key_of, photos_in
from storage.requests import Attachment, Request
from tests.fakes.claude import Use
from tests.support import quick_yaml
from tests.support.deliverable_firm import attached, cards, write_firm
from tests.support.world import HARBOR, TECH
from tree.deliverables.differences import by_picture, differences
from tree.deliverables.spec import Field, Spec

SURVEY = """
naming: Reports/S-{NNN}
fields:
- {key: front, type: photo}
- {key: parts, columns: [{key: part, type: text}, {key: pic, type: photo}]}
review: [{name: Surveyor, by: reviewer}, {name: Director, by: lead}]
"""
COLOURS = {"red": (255, 0, 0), "lime": (0, 255, 0), "blue": (0, 0, 255), "black": (0, 0, 0)}
FIRST, SECOND, THIRD = "attached/image.jpg", "attached/2-image.jpg", "attached/3-image.jpg"


@pytest.fixture
def firm_file(tmp_path, share):
    path = write_firm(tmp_path, share)
    firm = yaml.load(path.read_text(), yaml.CSafeLoader)
    firm["lines"][0]["tasks"] = [{"key": "survey", "deliverable": quick_yaml.load(SURVEY)}]
    path.write_text(yaml.dump(firm, Dumper=yaml.CSafeDumper))
    return path


def photo(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def colours(draft):
    """By path, the colour of each picture in the file."""
    found, photos = {}, photos_in(draft.data)
    for path in (path for path in (FIRST, SECOND, THIRD) if key_of(path) in photos):
        pixel = Image.open(io.BytesIO(photos[key_of(path)])).getpixel((0, 0))
        rounded = tuple(255 * round(part / 255) for part in pixel)
        found[path] = next(name for name, rgb in COLOURS.items() if rgb == rounded)
    return found


async def test_a_deletion_moves_no_name_for_claude_or_the_form_and_erasure_reaches_the_names(office):
    slack, cli = office.slack, office.cli
    fields = {"front": "image.jpg", "parts": [{"part": "Roof", "pic": SECOND}]}
    again = Use("tasks_deliver", {"fields": fields | {"front": FIRST}, "document": "correction"})
    office.claude.script(Use("tasks_deliver", {"fields": fields}), again)
    root = await slack.say(TECH, HARBOR, "Photos coming")
    red = await slack.say(TECH, HARBOR, "Front", root.ts, files=[slack.file("image.jpg", photo("red"))])
    await slack.mention(TECH, HARBOR, "A survey", root.ts, files=[slack.file("image.jpg", photo("lime"))])
    await attached(office, HARBOR, root.ts)
    await office.settled()
    await office.run("--as", "checker", "accept", "S-001", "--anyway")

    await slack.delete(HARBOR, red.ts)
    await slack.mention(TECH, HARBOR, "The van", root.ts, files=[slack.file("image.jpg", photo("blue"))])
    card = (await cards(office, HARBOR, root.ts, 2))[-1]
    await office.settled()
    assert "(attached: 3-image.jpg)" in str(office.claude.requests[-1]["messages"])
    assert colours((await attached(office, HARBOR, root.ts))[-1]) == {FIRST: "red", SECOND: "lime"}
    assert "another picture" not in card.shown

    [(id,)] = cli.sql("SELECT id FROM deliverables WHERE waiting")
    revise = ("--as", "tech", "fill", "survey", "26GT301", "--revises", id)
    assert f"Give {THIRD} for the newest" in cli.refused(*revise, "{front: image.jpg}")
    form = await office.form(TECH, card, "Edit values…")
    await slack.submit(TECH, form, dict(zip(form.inputs, (FIRST, "Roof | 3-image.jpg"), strict=True)))
    card = (await cards(office, HARBOR, root.ts, 3))[-1]
    await office.settled()
    assert colours((await attached(office, HARBOR, root.ts))[-1]) == {FIRST: "red", THIRD: "blue"}
    assert card.shown.count("Pic in row 1 (Roof): another picture") == 1 and "Changed since" in card.shown
    assert card.shown.count("Changed") == 1  # the two lists are the same, picture included

    cli.ok("--as", "owner", "erase", "--answer", id, "--yes")
    left = [cli.sql(f"SELECT * FROM {table}") for table in ("attachment_names", "deliverables")]
    assert len(left[0]) == 3 and "image.jpg" not in json.dumps(left)


@pytest.mark.parametrize(("path", "warned"), [(FIRST, False), ("Site/a.jpg", True)])
def test_a_revision_keeps_its_picture_though_claude_opened_what_replaced_the_file(monkeypatch, path, warned):
    monkeypatch.setattr(gathering, "fit_to_send", lambda name, data: data)
    folder = SimpleNamespace(read=lambda name: (name, b"van"))
    slow = SimpleNamespace(download=lambda *_: b"van", folder=lambda *_: folder)
    sources = gathering.PhotoSources("C", ((FIRST, Attachment("a", "image.jpg")),), frozenset({path.lower()}))
    made, kept = Spec((Field("front", "Front", "photo"),)), {key_of(path): b"motor"}
    assert gathering.gathered(slow, None, None, made, {"front": path}, sources, kept) == kept
    assert gathering.gathered(slow, None, None, made, {"front": path}, sources, {}) == {key_of(path): b"van"}
    assert any(gathering.changed_in_folder(slow, None, None, sources, [path], kept)) == warned


@pytest.fixture
def give(home):
    """Names files, each given as its id, its name and its message, and returns the thread's paths by id."""
    request = Request.new(
        workspace="T", channel="C", message="1", thread="1", direct=False, asker="U", text="", at=1
    )
    with closing(Database(home)) as database, database.transaction() as tx:
        requests.add(tx, request)

        def give(*files, after_erasure=False):
            if after_erasure:
                attachment_names.erase(tx, [request.id])
            sent = [Sent(Attachment(id, name), message, "U", request.id) for id, name, message in files]
            return {id: one.path for id, one in attachment_names.give(tx, "C", "1", sent).items()}

        yield give


def test_no_path_is_given_twice_even_after_an_erasure(give):
    first = give(("a", "v.csv", "1"), ("b", "V.csv", "2"), ("c", "2-v.csv", "3"), ("d", "5-v.csv", "4"))
    assert list(first.values()) == [f"attached/{name}.csv" for name in ("v", "2-V", "3-2-v", "5-v")]
    assert give(("b", "renamed.csv", "2")) == first
    assert give(("e", "v.csv", "5"), after_erasure=True) == {"e": "attached/6-v.csv"}


def test_a_photo_that_replaces_another_in_teams_does_not_take_its_path(give):
    assert give(("a", "image.jpg", "1")) == {"a": FIRST}
    assert give(("a", "image.jpg", "1"), ("a", "image.jpg", "2")) == {"a": SECOND}
    assert give(("a", "image.jpg", "1")) == {"a": SECOND}


@pytest.mark.parametrize(
    ("now", "said"),
    [
        ({"a": "1", "b": "3"}, ["Pic in row 2 (Gutter): another picture"]),
        ({"c": "1", "a": "2"}, []),
        ({"b": "2", "a": "1"}, [f"Pic in row {row}: another picture" for row in ("1 (Roof)", "2 (Gutter)")]),
    ],
)
def test_pictures_are_compared_by_what_they_show(now, said):
    fields = [Field("parts", "Parts", columns=(Field("part", "Part", "text"), Field("pic", "Pic", "photo")))]

    def values(own):
        rows = [{"part": part, "pic": path} for part, path in zip(("Roof", "Gutter"), own, strict=True)]
        return by_picture(fields, {"parts": rows}, own, now)

    assert differences(fields, values({"a": "1", "b": "2"}), values(now)) == said
