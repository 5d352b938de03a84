import multiprocessing
import os
import subprocess
import sys

import pytest

from hsface.drafts import Draft, locked, sweep

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such locks")

KILLED_WHILE_COPYING = """
import os, sys
from pathlib import Path
from hsface.drafts import gallery_draft

with gallery_draft(Path(sys.argv[1]), Path(sys.argv[2])) as folder:
    (folder / "gallery").write_text("faces")
    os._exit(0)
"""


def test_a_sweep_beside_the_gallery_deletes_a_copy_that_was_abandoned_elsewhere(tmp_path):
    (home := tmp_path / "home").mkdir()
    subprocess.run([sys.executable, "-c", KILLED_WHILE_COPYING, home / "a", tmp_path / "away/b"], check=True)
    assert len(list(tmp_path.glob("away/*/gallery"))) == 1
    sweep(home)
    assert list(tmp_path.glob("*/*")) == []


def test_a_sweep_keeps_what_is_in_use_just_made_or_not_a_draft(tmp_path):
    (tmp_path / "mine").write_text("mine")
    (tmp_path / ".hsface-draft-link").symlink_to("mine")
    (tmp_path / ".hsface-draft-new").touch()
    with Draft(tmp_path) as draft:
        draft.path.write_text("in use")
        kept = set(tmp_path.iterdir())
        (tmp_path / ".hsface-draft-old").touch()
        os.utime(tmp_path / ".hsface-draft-old", (0, 0))
        sweep(tmp_path)
        assert set(tmp_path.iterdir()) == kept
    assert not draft.path.exists()


def test_a_lock_has_one_holder_at_a_time(tmp_path):
    with locked(tmp_path) as first, locked(tmp_path, wait=False) as second:
        assert (first, second) == (True, False)
    with locked(tmp_path, wait=False) as third:
        assert third


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_does_not_keep_its_parents_lock(tmp_path):
    with locked(tmp_path):
        pool = multiprocessing.get_context("fork").Pool(1)
        pool.apply(os.getpid)
        with locked(tmp_path, wait=False) as while_held:
            assert not while_held
    with pool, locked(tmp_path, wait=False) as afterwards:
        assert afterwards
