"""A folder that may be a restricted project's stays shut, before and after a scan, until its lead decides."""

import json
import shutil

import docx
import pytest

from storage.folders.backends.local import LocalBackend
from tests.support.deliverable_firm import DRAFT, fields
from tests.support.world import CEDAR, INSIDER, LEAD, TECH

SECRET = "The bid is 41M."


@pytest.fixture
def falcon(share):
    folder = share.root / "2026/26GT399_Falcon Takeover"
    (folder / "Bids").mkdir()
    (folder / "Bids/bid.txt").write_text(SECRET)
    return folder


def refuse_to_write(*_):
    raise OSError(30, "read-only")


@pytest.fixture
def read_only(monkeypatch):
    monkeypatch.setattr(LocalBackend, "create", refuse_to_write)


def seen_by_tech(cli, key):
    commands = (["--find", "bid"], [], ["misc/Bids/bid.txt"], ["misc/bid.txt"], ["Bids/bid.txt"], ["misk"])
    return "".join(
        (result := cli("--as", "tech", "read", key, *words)).out + result.err for words in commands
    )


def waiting(cli):
    return [one["folder"] for one in cli.ok("--as", "insider", "folder", "list", "26GT399")["shut"]]


@pytest.mark.parametrize(
    ("how", "name"), [("moved", "26GT399_Falcon Takeover"), ("copied", "misc"), ("in part", "misc")]
)
def test_inside_another_job_it_is_shut_before_and_after_a_scan(falcon, scanned, share, how, name):
    move = shutil.copytree if how == "copied" else shutil.move
    move(falcon / "Bids" if how == "in part" else falcon, share.cedar / name)
    for _ in range(2):
        seen = seen_by_tech(scanned, "26GT302")
        assert (
            "41M" not in seen and "Falcon" not in seen and "misc/\n" not in seen and "mean misc" not in seen
        )
        assert "secret.txt" in seen and "1 more is shut" in seen
        scanned.ok("scan")


@pytest.mark.parametrize(
    ("move", "name"), [(shutil.move, "27GT001_Falcon Takeover"), (shutil.copytree, "27GT001_Quarry")]
)
def test_under_another_number_it_becomes_no_project(falcon, scanned, move, name):
    move(falcon, falcon.with_name(name))
    for _ in range(2):
        report = scanned.ok("--as", "it", "scan")
        assert (report["created"], report["shut"]) == ([], ["26GT399"]) and "27GT001" not in str(report)
    assert len(waiting(scanned)) == 1


def test_in_the_place_of_another_projects_folder_it_is_shut(falcon, scanned, share):
    shutil.rmtree(share.cedar)
    falcon.rename(share.cedar)
    seen = seen_by_tech(scanned, "26GT302")
    assert "41M" not in seen and "The project's folder is shut" in seen
    assert scanned.ok("--as", "tech", "folder", "check", "26GT302")["shut"] == len(waiting(scanned)) == 1


def test_moving_it_back_ends_the_question(falcon, scanned, share):
    falcon.rename(share.cedar / "misc")
    scanned.ok("scan")
    scanned.ok("--as", "tech", "folder", "check", "26GT302")
    assert len(waiting(scanned)) == 1
    (share.cedar / "misc").rename(falcon)
    assert scanned.ok("scan")["shut"] == waiting(scanned) == []


def test_restricting_marks_the_folder_without_a_scan(scanned, share):
    scanned.ok("--as", "geo-lead", "restrict", "26GT301")
    share.harbor.rename(share.cedar / "misc")
    assert "shut" in scanned.refused("--as", "tech", "read", "26GT302", "misc/Lab/results.csv")
    scanned.ok("--as", "geo-lead", "unrestrict", "26GT301")
    assert "shut" not in scanned("--as", "tech", "read", "26GT302", "misc/Lab/results.csv").err


def test_a_scan_names_the_job_that_is_shut(falcon, scanned, share):
    inside = share.cedar.rename(falcon / share.cedar.name)
    scanned.ok("scan")
    inside.rename(share.cedar)
    scan = scanned.ok("scan")
    assert (scan["shut"], scan["shut_jobs"]) == (["26GT399"], ["26GT302"])


@pytest.mark.parametrize("target", ["26GT302_Cedar Bridge/misc", "27GT001_Quarry"])
def test_where_no_mark_can_be_written_it_is_known_by_its_id(falcon, read_only, acme, share, target):
    assert acme.ok("scan")["unmarked"] == ["26GT399"]
    falcon.rename(share.root / "2026" / target)
    assert "41M" not in seen_by_tech(acme, "26GT302")
    assert acme.ok("scan")["created"] == []


def test_when_it_goes_without_a_trace_only_the_folders_that_turn_up_then_are_doubted(falcon, scanned, share):
    shutil.copytree(falcon, falcon.with_name("27GT001_Quarry"), ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree(falcon)
    assert scanned.ok("scan")["created"] == []
    falcon.with_name("27GT001_Quarry").rename(falcon.with_name("27GT002_Pit"))
    assert scanned.ok("scan")["created"] == []
    falcon.with_name("27GT003_School").mkdir()
    assert scanned.ok("scan")["created"] == ["27GT003"] and len(waiting(scanned)) == 1


def test_ordinary_changes_ask_nobody(falcon, scanned, share):
    falcon.rename(falcon.with_name("26GT399 Falcon"))
    falcon.with_name("26GT400_Quarry").mkdir()
    (share.cedar / "Falcon nests").mkdir()
    assert scanned.ok("scan")["created"] == ["26GT400"] and waiting(scanned) == []
    assert "shut" not in scanned("--as", "tech", "read", "26GT302").out
    assert SECRET in scanned("--as", "insider", "read", "26GT399", "Bids/bid.txt").out


def test_only_its_lead_can_claim_a_renumbered_folder_which_then_stays_the_projects(
    falcon, scanned, firm_file
):
    falcon.rename(falcon.with_name("27GT001_Falcon Takeover"))
    scanned.ok("scan")
    scanned.ok("apply", firm_file)
    [folder] = waiting(scanned)
    for who in ("owner", "geo-lead", "it"):
        for verb in ("open", "claim"):
            scanned.refused("--as", who, "folder", verb, "26GT399", folder)
    scanned.ok("--as", "insider", "folder", "claim", "26GT399", folder)
    report = scanned.ok("scan")
    assert (report["created"], report["missing"], report["shut"]) == ([], [], [])
    assert SECRET in scanned("--as", "insider", "read", "26GT399", "Bids/bid.txt").out


def test_opening_a_copy_opens_nothing_that_is_put_in_it_later(falcon, scanned):
    copy = shutil.copytree(falcon, falcon.with_name("27GT001_Quarry"), ignore=shutil.ignore_patterns("*.txt"))
    (copy / "Bids/ours.txt").write_text("Quarry's own")
    scanned.ok("scan")
    scanned.ok("--as", "insider", "folder", "open", "26GT399", *waiting(scanned))
    assert scanned.ok("scan")["created"] == ["27GT001"]
    (falcon / "Bids").rename(copy / "misc")
    assert "Quarry's own" in scanned("--as", "tech", "read", "27GT001", "Bids/ours.txt").out
    assert "41M" not in seen_by_tech(scanned, "27GT001")


async def test_a_member_has_the_lead_asked_who_opens_it_with_a_button(falcon, office, share):
    await office.command(LEAD, CEDAR, "restrict 26GT301")
    await office.slack.until(lambda: list(share.harbor.glob("Lab/.loadpath-restricted-*")))
    shutil.copytree(falcon / "Bids", share.cedar / "misc")
    told = await office.command(TECH, CEDAR, "folder check")
    assert "1 item" in told.shown and "26GT399" not in told.shown
    card = await office.card(INSIDER, "“misc”, in the folder of 26GT302")
    await office.click(INSIDER, card, "Not ours: open it")
    await office.slack.until(lambda: not card.buttons)
    assert SECRET in (await office.command(TECH, CEDAR, "read 26GT302 misc/bid.txt")).shown


def ask_lead(cli):
    cli.ok("--as", "tech", "folder", "check", "26GT302")
    [folder] = waiting(cli)
    return "--as", "insider", "folder", "open", "26GT399", folder


@pytest.fixture
def photos(falcon):
    (falcon / "Photos").mkdir()
    (falcon / "Photos/site.txt").write_text("A field")
    return falcon / "Photos"


def test_a_question_about_what_has_gone_takes_no_answer_and_ends_at_a_scan(falcon, scanned, share):
    (falcon / "Bids").rename(share.cedar / "misc")
    answer = ask_lead(scanned)
    (share.cedar / "misc").rename(falcon / "Bids")
    assert "no longer there" in scanned.refused(*answer)
    assert scanned.ok("scan")["shut"] == waiting(scanned) == []
    (falcon / "Bids").rename(share.cedar / "misc")
    assert "41M" not in seen_by_tech(scanned, "26GT302")


@pytest.mark.parametrize("removable", [True, False])
def test_what_is_merged_into_an_opened_folder_shuts_it_again(
    falcon, photos, scanned, share, monkeypatch, removable
):
    if not removable:
        monkeypatch.setattr(LocalBackend, "remove", refuse_to_write)
    shutil.copytree(photos, share.cedar / "misc")
    scanned.ok(*ask_lead(scanned))
    scanned.ok("--as", "tech", "read", "26GT302", "misc/site.txt")
    shutil.copytree(falcon / "Bids", share.cedar / "misc", dirs_exist_ok=True)
    assert "41M" not in seen_by_tech(scanned, "26GT302")


def test_an_answer_does_not_cover_what_came_after_the_question(falcon, photos, scanned, share):
    shutil.copytree(photos, share.cedar / "misc")
    answer = ask_lead(scanned)
    shutil.copytree(falcon / "Bids", share.cedar / "misc/Bids")
    assert scanned.ok(*answer)["changed"] and "41M" not in seen_by_tech(scanned, "26GT302")
    scanned.ok(*answer)
    assert "41M" in seen_by_tech(scanned, "26GT302")


def test_another_file_under_an_opened_name_is_shut(falcon, scanned, share):
    (share.cedar / "26gt399.txt").write_text("Lunch")
    scanned.ok(*ask_lead(scanned))
    scanned.ok("--as", "tech", "read", "26GT302", "26gt399.txt")
    (share.cedar / "26gt399.txt").write_text(SECRET)
    assert "41M" not in seen_by_tech(scanned, "26GT302")


def test_a_job_that_strayed_in_gets_a_card_and_once_opened_is_free(falcon, scanned, share):
    share.cedar.rename(falcon / share.cedar.name)
    scanned.ok("scan")
    (falcon / share.cedar.name).rename(share.cedar)
    scanned.ok("scan")
    scanned.ok("--as", "insider", "folder", "open", "26GT399", *waiting(scanned))
    share.cedar.rename(share.cedar.with_name(f"{share.cedar.name} Phase 2"))
    assert scanned.ok("scan")["shut"] == []
    assert "secret.txt" in scanned("--as", "tech", "read", "26GT302").out


def test_a_read_only_share_is_left_as_it_was(falcon, read_only, acme, share):
    before = sorted(share.root.rglob("*"))
    assert not acme.ok("scan")["failed"]
    assert SECRET in acme("--as", "insider", "read", "26GT399", "Bids/bid.txt").out
    assert sorted(share.root.rglob("*")) == before


async def test_a_new_folder_is_marked_without_a_scan(falcon, office):
    for new in (falcon / "Bids/Interviews", falcon / "Bids/Interviews/Deep"):
        new.mkdir()
        await office.slack.until(lambda new=new: list(new.glob(".loadpath-restricted-*")))


@pytest.mark.parametrize(
    "to", ["2026/27GT667_Falcon Takeover", "2026/Falcon ON HOLD", "_old", "{cedar}/Lab/misc"]
)
def test_wherever_it_has_gone_its_new_subfolders_are_marked(falcon, scanned, share, to):
    moved = share.root / to.format(cedar=share.cedar)
    moved.parent.mkdir(exist_ok=True)
    falcon.rename(moved)
    scanned.ok("scan")
    (moved / "Offers").mkdir()
    (moved / "Offers/bid.txt").write_text(SECRET)
    scanned.ok("scan")
    (moved / "Offers").rename(share.cedar / "misc")
    assert "41M" not in seen_by_tech(scanned, "26GT302")


@pytest.mark.parametrize("name", ["26GT667_Falcon Takeover", "Falcon ON HOLD"])
async def test_a_renamed_folder_is_still_watched(falcon, office, name):
    moved = falcon.rename(falcon.with_name(name))
    await office.card(INSIDER, "26GT399")
    (moved / "Offers").mkdir()
    await office.slack.until(lambda: list((moved / "Offers").iterdir()))


@pytest.mark.parametrize("inside", [True, False])
def test_restricting_finds_a_moved_folder_by_its_key(scanned, share, inside):
    (share.harbor / "Lab/bid.txt").write_text(SECRET)
    moved = share.harbor.rename((share.cedar if inside else share.harbor.parent) / f"{share.harbor.name} 2")
    assert "not where I last saw it" in scanned("--as", "geo-lead", "restrict", "26GT301").out
    (moved / "Lab").rename(share.cedar / "misc")
    assert "41M" not in seen_by_tech(scanned, "26GT302")


def test_restricting_says_when_it_finds_no_folder_and_a_check_marks_it_later(scanned, share):
    (share.harbor / "bid.txt").write_text(SECRET)
    moved = share.harbor.rename(share.cedar / "old stuff")
    assert "could not find or mark" in scanned("--as", "geo-lead", "restrict", "26GT301").out
    scanned.ok("scan")
    told = str(scanned.sql("SELECT message FROM notices"))
    assert "could not mark it" in told and "Wherever" not in told
    moved = moved.rename(share.cedar / share.harbor.name)
    scanned.ok("--as", "tech", "folder", "check", "26GT302")
    moved.rename(share.cedar / "misc")
    assert "41M" not in seen_by_tech(scanned, "26GT302")


def test_restricting_warns_only_of_what_it_could_not_mark(scanned, monkeypatch):
    assert scanned.ok("--as", "geo-lead", "restrict", "26GT302")["warnings"] == []
    monkeypatch.setattr(LocalBackend, "create", refuse_to_write)
    assert "could not mark the folder" in scanned("--as", "geo-lead", "restrict", "26GT301").out


def test_a_new_lead_is_asked_once_about_what_waits(falcon, scanned, share):
    shutil.copytree(falcon / "Bids", share.cedar / "misc")
    scanned.ok("--as", "tech", "folder", "check", "26GT302")
    scanned.ok("--as", "insider", "grant", "geo-lead", "lead", "26GT399")
    assert "misc" in str(scanned.ok("--as", "geo-lead", "waiting"))
    assert "misc" not in str(scanned.ok("--as", "tech", "waiting"))
    for _ in range(2):
        scanned.ok("scan")
        readers = [
            reader for (reader,) in scanned.sql("SELECT reader FROM notices WHERE subject LIKE 'shut %'")
        ]
        assert readers.count(f"slack:{LEAD}") == readers.count(f"slack:{INSIDER}") == 1


@pytest.mark.parametrize(("part", "name"), [("", "26GT399_Falcon Takeover"), ("", "misc"), ("Bids", "misc")])
def test_opening_a_job_that_strayed_leaves_the_projects_own_folder_in_it_shut(
    falcon, scanned, share, part, name
):
    (share.cedar / "Field").mkdir(exist_ok=True)
    (share.cedar / "Field/log.txt").write_text("No bid here.")
    share.cedar.rename(falcon / share.cedar.name)
    scanned.ok("scan")
    (falcon / share.cedar.name).rename(share.cedar)
    (falcon / part).rename(share.cedar / "Field" / name)
    scanned.ok("scan")
    card = scanned("--as", "insider", "folder", "list", "26GT399").out
    assert "the whole folder of 26GT302" in card and "has been inside" in card
    (job,) = waiting(scanned)
    assert "Still shut inside it: 1 item" in scanned("--as", "insider", "folder", "open", "26GT399", job).out
    for _ in range(2):
        seen = seen_by_tech(scanned, "26GT302")
        assert "No bid here" in seen and "41M" not in seen
        scanned.ok("scan")
    (inner,) = waiting(scanned)
    scanned.ok("--as", "insider", "folder", "open", "26GT399", inner)
    assert "41M" in seen_by_tech(scanned, "26GT302")


@pytest.mark.parametrize("target", ["../away", "2026/On hold"])
def test_news_of_a_missing_folder_is_not_sent_once_it_is_back(falcon, scanned, share, target):
    unsent = "SELECT message FROM notices WHERE due IS NOT NULL"
    before = scanned.sql(unsent)
    away = falcon.rename(share.root / target)
    scanned.ok("scan")
    assert scanned.sql(unsent) != before
    away.rename(falcon)
    scanned.ok("scan")
    assert scanned.sql(unsent) == before


async def test_a_lead_who_heard_that_the_folder_was_missing_sees_that_it_is_back(
    falcon, scanned, share, office
):
    away = falcon.rename(share.root / "../away")
    scanned.ok("scan")
    await office.card(INSIDER, "no longer where it was")
    await office.settled()
    away.rename(falcon)
    scanned.ok("scan")
    await office.card(INSIDER, "found it again")


@pytest.mark.parametrize(
    "guard",
    [
        "geo-lead deny tech 26GT301",
        "geo-lead pause 26GT301",
        "owner hold place 26GT301 claim",
        "owner retention set 26GT301 2026 --yes",
    ],
)
def test_a_renumbered_folder_sheds_no_guard(scanned, share, guard):
    scanned.ok("--as", *guard.split())
    share.harbor.rename(share.harbor.with_name("26GT310_Pier"))
    report = scanned.ok("scan")
    assert (report["created"], report["shut"]) == ([], ["26GT301"])
    [one] = scanned.ok("--as", "geo-lead", "folder", "list", "26GT301")["shut"]
    scanned.ok("--as", "geo-lead", "folder", "claim", "26GT301", one["folder"])
    scanned.ok("--as", "geo-lead", "read", "26GT301", "Lab/results.csv")


def test_a_dragged_folder_is_shut_while_its_guard_lasts_and_a_namesake_is_not(scanned, share):
    scanned.ok("--as", "geo-lead", "deny", "tech", "26GT301")
    share.harbor.with_name("26GT311_Harbor Road Phase 2").mkdir()
    assert scanned.ok("scan")["created"] == ["26GT311"]
    (share.harbor / "Lab").rename(share.cedar / "misc")
    assert "shut" in scanned.refused("--as", "tech", "read", "26GT302", "misc/results.csv")
    scanned.ok("--as", "geo-lead", "revoke", "tech", "deny", "26GT301")
    scanned.ok("--as", "tech", "read", "26GT302", "misc/results.csv")


def test_a_lines_deny_shuts_nothing_inside_that_line(scanned, share):
    scanned.ok("--as", "geo-lead", "deny", "tech", "geo")
    assert list(share.harbor.glob(".loadpath-restricted-*"))
    shutil.copytree(share.harbor, share.harbor.with_name("26GT310_Pier"))
    assert scanned.ok("scan")["created"] == ["26GT310"]


def test_a_folder_renumbered_before_it_was_restricted_can_be_taken_back(scanned, share):
    share.harbor.rename(share.harbor.with_name("26GT310_Harbor Road"))
    scanned.ok("scan")
    assert "renumbered" in scanned("--as", "geo-lead", "restrict", "26GT301").out
    scanned.ok("scan")
    scanned.ok("scan")
    assert "noted it as possibly" not in scanned("--as", "geo-lead", "folder", "list", "26GT301").out
    [one] = scanned.ok("--as", "geo-lead", "folder", "list", "26GT301")["shut"]
    scanned.ok("--as", "geo-lead", "folder", "claim", "26GT301", one["folder"])
    assert scanned.ok("scan")["shut"] == []
    scanned.ok("--as", "geo-lead", "read", "26GT301", "Lab/results.csv")
    assert "nothing called" in scanned.refused("--as", "tech", "read", "26GT310", "Lab/results.csv")


def test_an_approved_policy_guards_the_folder(scanned, share):
    proposed = scanned.ok("--as", "tech", "policy", "add", "deny", "files.read", "26GT301")
    scanned.ok("--as", "geo-lead", "approve", proposed["proposal"])
    share.harbor.rename(share.harbor.with_name("26GT310_Harbor Road"))
    assert scanned.ok("scan")["shut"] == ["26GT301"]


async def test_a_deny_in_chat_marks_the_folder_and_its_lead_is_asked_when_it_moves(office, share):
    await office.command(LEAD, CEDAR, "deny tech 26GT301 --yes")
    await office.slack.until(lambda: list(share.harbor.glob("Lab/.loadpath-restricted-*")))
    share.harbor.rename(share.harbor.with_name("26GT310_Harbor Road"))
    assert "no deny" in (await office.card(LEAD, "may belong to 26GT301")).shown


@pytest.mark.parametrize("restricted", ["before", "after"])
def test_a_name_in_a_restricted_folder_is_kept_from_another_projects_lead(scanned, share, restricted):
    (share.harbor / "26GT399 IBEX pays 44M.txt").write_text("")
    steps = [("restrict", "26GT301"), ("folder", "check", "26GT301")]
    for step in steps if restricted == "before" else reversed(steps):
        scanned.ok("--as", "geo-lead", *step)
    listing = ("--as", "insider", "folder", "list", "26GT399")
    seen = [
        scanned.sql("SELECT message FROM notices"),
        scanned(*listing).out,
        scanned.ok(*listing),
        scanned("--as", "insider", "waiting").out,
        scanned.ok("--as", "it", "scan"),
        scanned.ok("audit", "search"),
    ]
    assert len(waiting(scanned)) == 1 and "IBEX" not in str(seen)
    scanned.ok("--as", "geo-lead", "grant", "insider", "member", "26GT301")
    assert "IBEX" in scanned(*listing).out


def test_a_file_or_folder_with_its_name_is_shut_while_its_own_is_in_place(falcon, scanned, share):
    (share.cedar / "Falcon Takeover - Copy").mkdir()
    for path in ("Falcon Takeover - Copy/bid.txt", "falcon_takeover bid.txt"):
        (share.cedar / path).write_text(SECRET)
        assert "shut" in scanned.refused("--as", "tech", "read", "26GT302", path)
    assert "41M" not in seen_by_tech(scanned, "26GT302")
    assert scanned.ok("--as", "tech", "folder", "check", "26GT302")["shut"] == 2


def test_its_documents_are_shut_under_any_name(scanned, share):
    scanned.ok("--as", "tech", "fill", "density-report", "26GT301", json.dumps(fields(remarks="galah")))
    shutil.copy(share.reports / DRAFT, share.cedar / "copy.docx")
    shutil.copy(share.reports / DRAFT, share.cedar / "bytes.txt")
    edited = docx.Document(share.reports / DRAFT)
    edited.add_paragraph("Use as a template")
    edited.save(share.cedar / "edited.docx")
    (share.cedar / "typed.txt").write_text("26gt301–dr–001: galah", encoding="utf-16")
    (share.cedar / "other.txt").write_text("26GT301-DR-0012 and 26GT302-DR-001: galah")
    assert len(scanned.ok("search", "26GT302", "galah")["hits"]) == 4
    scanned.ok("--as", "geo-lead", "restrict", "26GT301")
    missed, found = (scanned.ok("--as", "tech", "search", "geo", word) for word in ("zzz", "galah"))
    assert [hit["path"] for hit in found["hits"]] == ["other.txt"]
    assert found["not_searched"] == missed["not_searched"]  # or a search would tell what a shut file says
    for name in ("copy.docx", "bytes.txt", "edited.docx", "typed.txt"):
        refusal = scanned.refused("--as", "tech", "read", "26GT302", name)
        assert f"{name} is shut." in refusal and "26GT301" not in refusal
    hits = scanned.ok("--as", "tech", "read", "26GT302", "--find", "galah")["hits"]
    assert [hit["path"] for hit in hits] == ["other.txt"]
    scanned.ok("--as", "geo-lead", "read", "26GT301", f"Reports/{DRAFT}")

    release = ("folder", "release", "26GT301", "26GT302", "typed.txt")
    scanned.refused("--as", "tech", *release)
    scanned.ok("--as", "geo-lead", *release)
    scanned.ok("scan", "geo")
    scanned.ok("--as", "tech", "read", "26GT302", "typed.txt")
    (share.cedar / "typed.txt").write_text("26GT301-DR-001: more galah")
    for name in ("typed.txt", "copy.docx"):
        assert "folder release" in scanned.refused("--as", "tech", "read", "26GT302", name)

    scanned.ok("--as", "owner", "erase", "26GT301", "--yes")
    assert not scanned.sql("SELECT * FROM filings")
    for name in ("copy.docx", "bytes.txt", "edited.docx", "typed.txt"):
        assert "folder release" in scanned.refused("--as", "tech", "read", "26GT302", name)
    assert [hit["path"] for hit in scanned.ok("--as", "tech", "search", "geo", "galah")["hits"]] == [
        "other.txt"
    ]


def test_a_name_of_everyday_words_shuts_no_namesake(scanned, share):
    scanned.ok("--as", "geo-lead", "node", "rename", "26GT301", "Site Survey")
    scanned.ok("--as", "geo-lead", "restrict", "26GT301")
    (share.cedar / "Site Survey notes.txt").write_text("Dry")
    scanned.ok("--as", "tech", "read", "26GT302", "Site Survey notes.txt")
