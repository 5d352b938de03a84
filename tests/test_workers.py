import os
import subprocess
import sys
import time

import distributed
import pytest

from hsface import Gallery, HsfaceError
from hsface.workers import Workers


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes on loopback, which start in another folder than ours."""
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, protocol="tcp"
    ) as local:
        command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--host=127.0.0.1"]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            local.wait_for_workers(2, timeout=90)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_results_though_a_worker_dies(cluster, cli, samples, tmp_path, monkeypatch):
    address, workers = cluster
    monkeypatch.chdir(samples)
    for name, where in (("local", ["--jobs", 1]), ("remote", ["--scheduler", address])):
        assert cli("enroll", tmp_path / name, "s5", "s6", *where).code == 0
    assert (tmp_path / "local").read_bytes() == (tmp_path / "remote").read_bytes()

    local, remote = (
        cli("evaluate", ".", "--json", "--method=eigenfaces", *where).records[0]
        for where in ([], ["--scheduler", address])
    )
    assert {**local, "seconds_per_capture": 0} == {**remote, "seconds_per_capture": 0}

    gallery, probes = Gallery(tmp_path / "local"), sorted(samples.glob("s1[01]/*.pgm"))
    answers = gallery.identify_each(probes, Workers(scheduler=address))
    first = [next(answers) for _ in range(3)]
    workers[0].kill()
    assert [*first, *answers] == list(gallery.identify_each(probes, Workers(jobs=1)))


def test_a_bad_address_is_one_message():
    with pytest.raises(HsfaceError, match="no Dask scheduler"):
        list(Workers(scheduler="nonsense://127.0.0.1:1").map(abs, [1]))


def test_a_pool_keeps_the_order():
    def slow_at_first(number):
        time.sleep(0.2 * (number == 0))
        return number, os.getpid()

    numbers, processes = zip(*Workers(jobs=2).map(slow_at_first, range(40)), strict=True)
    assert numbers == tuple(range(40))
    assert os.getpid() not in processes


def test_a_dead_worker_is_one_message():
    with pytest.raises(HsfaceError, match="worker process died"):
        list(Workers(jobs=2).map(os._exit, [1] * 4))
