"""A file that Loadpath writes is whole or absent, whenever its writer is killed."""

import os
import signal
import stat

import pytest

from bot.main import main
from storage import whole_files
from tree.errors import Refused

WRITERS = (("backup",), ("audit", "export"), ("export",))


def killed(argv, how):
    """Runs the program in a child that gets the signal with its file written, but not yet synced."""
    if not (child := os.fork()):
        try:
            whole_files._sync = lambda _: signal.raise_signal(how)
            main([str(word) for word in argv])
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("words", WRITERS, ids=" ".join)
def test_a_killed_writer_leaves_nothing_under_the_name_and_the_next_clears_up(acme, tmp_path, words):
    (folder := tmp_path / "out").mkdir()
    file = folder / "night"
    assert killed([*words, file], signal.SIGTERM) == -signal.SIGTERM
    assert list(folder.iterdir()) == []
    assert killed([*words, file], signal.SIGKILL) == -signal.SIGKILL
    [left] = folder.iterdir()
    assert left != file and stat.S_IMODE(left.stat().st_mode) == 0o700
    acme.ok(*words, file)
    assert list(folder.iterdir()) == [file] and file.stat().st_size
    assert "already exists" in acme.refused(*words, file)
    assert f"{folder / 'absent'}: No such file" in acme.refused(*words, folder / "absent" / "night")


def test_a_living_writers_draft_is_left_alone_and_the_later_of_two_is_refused(tmp_path):
    file = tmp_path / "night"
    with pytest.raises(Refused, match="already exists"), whole_files.drafting(file) as draft:
        draft.write_text("slow")
        whole_files.write(file, b"quick")
        assert draft.exists()
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "quick")


def test_an_erasure_removes_the_copy_that_a_killed_restore_left_and_nobody_elses_folder(acme, home):
    left, *others = (home / f".loadpath-{name}" for name in ("unfinished-x", "unfinished-mine", "20270102"))
    for folder in (left, *others):
        folder.mkdir()
        (folder / "loadpath.db").write_text("All the text")
    (left / "unfinished.lock").touch()
    acme.ok("--as", "it", "pause", "geo", "A reason")
    acme.ok("--as", "owner", "erase", "geo", "--yes")
    assert [folder.exists() for folder in (left, *others)] == [False, True, True]


def test_an_empty_folder_is_cleared_once_it_is_too_old_to_be_in_use(tmp_path):
    old, new = (tmp_path / f"{whole_files.PREFIX}{name}" for name in ("old", "new"))
    old.mkdir()
    new.mkdir()
    os.utime(old, (0, 0))
    whole_files.clear_abandoned(tmp_path)
    assert list(tmp_path.iterdir()) == [new]
