import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hsface import Gallery


def scenario(name, path):
    script = Path(__file__).with_name("enrolling.py")
    done = subprocess.run([sys.executable, script, name, path], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_killed_at_a_hundred_moments(tmp_path):
    assert int(scenario("kill", tmp_path / "gallery")) >= 10  # kills that did cut the work short


def test_a_full_disk(tmp_path):
    assert "keeps what it held" in scenario("fill", tmp_path / "gallery")


def test_two_enrolments_and_a_reader(tmp_path):
    assert int(scenario("race", tmp_path / "gallery")) > 1


@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_a_stopped_command_leaves_no_worker_and_is_finished_by_the_next(stop, samples, tmp_path, cli):
    path = tmp_path / "gallery"
    command = [sys.executable, "-m", "hsface", "enroll", path, samples, "--jobs=2"]
    running = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while running.poll() is None and not (path.exists() and len(Gallery(path).people) > 2):
        time.sleep(0.01)
    os.killpg(running.pid, signal.SIGINT) if stop == "ctrl-c" else running.kill()
    messages = running.communicate(timeout=20)[1]  # which waits for every process that holds the pipe
    assert running.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in messages
    kept = sum(Gallery(path).people.values())
    assert f"{130 - kept} added, {kept} already there" in cli("enroll", path, samples).out
