import os
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import cv2
import distributed
import pytest
from threadpoolctl import threadpool_info

from hsface import Gallery, HsfaceError
from hsface.gallery.store import Store
from hsface.io.failures import reporting
from hsface.pipeline.workers import Workers
from hsface.threads import one_thread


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
    local, remote = (Store(tmp_path / name).contents().rows for name in ("local", "remote"))
    assert [row._replace(record="") for row in local] == [row._replace(record="") for row in remote]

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
    with pytest.raises(HsfaceError, match="process that worked on it died"):
        list(Workers(jobs=2).map(os._exit, [1] * 8))
    assert list(Workers(jobs=2).map(abs, [-1] * 8)) == [1] * 8


def test_a_cluster_without_workers_is_one_message(cluster, monkeypatch):
    address, workers = cluster
    monkeypatch.setattr("hsface.pipeline.cluster._NEW_WORKER_SECONDS", 1)
    results = Workers(scheduler=address).map(time.sleep, [0] + [0.5] * 40)
    next(results)
    for worker in workers:
        worker.kill()
    with pytest.raises(HsfaceError, match="last worker died"):
        list(results)


def test_abandoning_a_batch_leaves_another_running():
    kept, abandoned = (Workers(jobs=2).map(abs, range(-60, 0)) for _ in range(2))
    assert next(kept) == next(abandoned) == 60
    abandoned.close()
    assert list(kept) == list(range(59, 0, -1))


def test_abandoning_the_only_batch_ends_its_processes():
    results = Workers(jobs=2).map(lambda seconds: time.sleep(seconds) or os.getpid(), [0] + [60] * 8)
    process = next(results)
    results.close()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def overlap(context, inside_second):
    """The first thread leaves the context while the second is still inside."""
    entered, first_left = threading.Event(), threading.Event()

    def second():
        with context():
            entered.set()
            first_left.wait(30)
            inside_second()

    thread = threading.Thread(target=second)
    with context():
        thread.start()
        entered.wait(30)
    first_left.set()
    thread.join()


def test_overlapping_threads_keep_the_limit_and_then_restore_it():
    def counts():
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        return cv2.getNumThreads(), blas

    before, inside = counts(), []
    overlap(one_thread, lambda: inside.append(counts()))
    assert (inside, counts()) == ([(1, {1})], before)


def test_overlapping_reads_hide_their_own_warnings_only(recwarn):
    before = list(warnings.filters)
    overlap(lambda: reporting(Path("a")), lambda: warnings.warn("from a decoder", stacklevel=1))
    assert warnings.filters == before
    with reporting(Path("a")):
        thread = threading.Thread(target=warnings.warn, args=("from elsewhere",))
        thread.start()
        thread.join()
    assert [str(warning.message) for warning in recwarn] == ["from elsewhere"]


def test_the_caller_works_while_the_first_item_does(tmp_path):
    def wait_for(path):
        while not path.exists():
            time.sleep(0.01)
        return path.name

    signal = tmp_path / "signal"
    with Workers(time_limit=20) as workers:
        assert list(workers.map(wait_for, [signal], meanwhile=signal.touch)) == ["signal"]
