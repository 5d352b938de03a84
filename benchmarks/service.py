"""The service on loopback, with simulated cubes: its overhead, its throughput, a soak, and a large upload.

Exits with 1 if a target is missed. Writes 1 GB of scratch files.
"""

import argparse
import http.client
import json
import os
import random
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil
from common import simulated_cube

import hsface
from hsface.downloads import sample_faces
from hsface.io import write

TOKEN, BOUNDARY = secrets.token_hex(16), secrets.token_hex(16)
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
N_CLIENTS = 8
MEMORY_NOISE = 0.05  # the share by which the allocators' spare memory varies


class Client(http.client.HTTPConnection):
    """The standard library's, which takes least from the cores that the server needs."""

    def ask(self, route, body=None, headers=HEADERS):
        self.request("GET" if body is None else "POST", f"/api/{route}", body, headers)
        reply = self.getresponse()
        return reply.status, json.loads(reply.read())

    def identify(self, body):
        status, answers = self.ask("identify", body)
        assert (status, answers[0]["status"]) == (200, "match"), answers

    def drop_midway(self, body):
        self.request("POST", "/api/identify", body[: len(body) // 2], HEADERS | {"Content-Length": len(body)})
        self.close()


def form(*files, name=None):
    parts = [(f'name="files"; filename="{file.name}"', file.read_bytes()) for file in files]
    parts += [('name="name"', name.encode())] if name else []
    start = f"--{BOUNDARY}\r\nContent-Disposition: form-data; "
    body = b"".join(f"{start}{header}\r\n\r\n".encode() + content + b"\r\n" for header, content in parts)
    return body + f"--{BOUNDARY}--\r\n".encode()


@contextmanager
def station(gallery, uploads):
    command = [sys.executable, "-m", "hsface", "serve", gallery, "--port", "0", "--jobs", "2"]
    environment = os.environ | {"HSFACE_TOKEN": TOKEN, "TMPDIR": str(uploads)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = next(
                word for line in process.stdout for word in line.split() if word.startswith("http")
            )
            connect = partial(Client, urlsplit(address).netloc, timeout=300)
            with closing(connect()) as client:
                while not client.ask("health")[1]["ready"]:
                    time.sleep(0.2)
            yield connect, psutil.Process(process.pid)
        finally:
            process.terminate()


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(text, is_met):
    print(f"{text}: {'met' if is_met else 'MISSED'}", flush=True)
    return is_met


def overhead(connect, gallery, header, body, repeats):
    """Taken in turns, so that a busy moment slows both."""
    with closing(connect()) as client:
        pairs = [
            (timed(lambda: client.identify(body)), timed(lambda: gallery.identify(header)))
            for _ in range(4 + repeats)
        ]
    served, direct = (statistics.median(times) for times in zip(*pairs[4:], strict=True))
    figures = f"A warm request: {1000 * served:.0f} ms; Gallery.identify: {1000 * direct:.0f} ms"
    return report(f"{figures}; {served / direct:.2f} times as long (at most 1.3)", served <= 1.3 * direct)


def throughput(connect, body, repeats):
    def one_client(_):
        with closing(connect()) as client:
            for _ in range(repeats):
                client.identify(body)

    with ThreadPoolExecutor(2) as threads:
        one, two = (n * repeats / timed(lambda n=n: list(threads.map(one_client, range(n)))) for n in (1, 2))
    figures = f"One client: {one:.1f} answers a second; two: {two:.1f}"
    return report(f"{figures}; {two / one:.2f} times (at least 1.6)", two >= 1.6 * one)


def soak(connect, server, folder, body, n_requests):
    """Memory is compared after the first quarter, when the caches have filled, and at the end."""
    (folder / "bad.npy").write_bytes(b"\x93NUMPY junk")
    bad = [form(folder / "bad.npy"), form(folder / "probe.hdr"), body[:5000]]
    guests = [form(folder / f"guest{number}.npz", name=f"guest {number}") for number in range(N_CLIENTS)]
    as_json = HEADERS | {"Content-Type": "application/json"}

    def one_client(number, seed):
        rng, codes = random.Random(100 * seed + number), Counter()
        with closing(connect()) as client:
            kinds = {
                lambda: client.ask("identify", body): 8,
                lambda: client.ask("enroll", guests[number]): 2,
                lambda: client.ask("remove", json.dumps({"name": f"guest {number}"}), as_json): 2,
                lambda: client.ask("people"): 2,
                lambda: client.ask("identify", rng.choice(bad)): 4,
                lambda: client.drop_midway(body) or ("dropped", None): 2,
            }
            for kind in rng.choices(list(kinds), list(kinds.values()), k=-(-n_requests // (4 * N_CLIENTS))):
                code, reply = kind()
                codes["500" if "unexpected failure" in str(reply) else str(code)] += 1
        return codes

    codes, megabytes = Counter(), []
    with ThreadPoolExecutor(N_CLIENTS) as threads:
        for quarter in range(4):
            codes = sum(threads.map(one_client, range(N_CLIENTS), [quarter] * N_CLIENTS), codes)
            time.sleep(1)
            megabytes.append(sum(each.memory_info().rss for each in [server, *server.children()]) / 1e6)
    left = list((folder / "uploads").iterdir())
    return report(
        f"{codes.total()} mixed requests from {N_CLIENTS} clients: {dict(sorted(codes.items()))}; {len(left)} uploads "
        f"left; MB after each quarter: {', '.join(f'{each:.0f}' for each in megabytes)} (no error, no growth)",
        max(codes.keys() - {"dropped"}) < "500"
        and not left
        and megabytes[-1] < (1 + MEMORY_NOISE) * megabytes[0],
    )


def large_upload(connect, folder, body):
    cube = simulated_cube("s5", 3)
    write(
        hsface.Cube(np.kron(cube.data, np.ones((15, 14, 1), np.uint16)), cube.wavelengths),
        folder / "large.hdr",
    )
    large, waits = form(*folder.glob("large.*")), []
    with closing(connect()) as client, closing(connect()) as uploader, ThreadPoolExecutor(1) as thread:
        sending = thread.submit(timed, lambda: uploader.identify(large))
        while not sending.done():
            waits.append(timed(lambda: client.identify(body)))
    return report(
        f"A {len(large) / 1e6:.0f} MB upload: {sending.result():.1f} s; {len(waits)} other answers meanwhile, with a "
        f"median of {1000 * statistics.median(waits):.0f} ms and the slowest at {1000 * max(waits):.0f} ms (under 1 s)",
        max(waits) < 1,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000, help="for the soak")
    parser.add_argument("--repeats", type=int, default=60, help="for the timings")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "uploads").mkdir()
        guest, *people = sorted(path.name for path in sample_faces().iterdir())
        gallery = hsface.Gallery(folder / "people.gallery")
        for person in people:
            gallery.enroll([simulated_cube(person, number) for number in (1, 2)], person, jobs=1)
        for number in range(N_CLIENTS):
            write(simulated_cube(guest, number + 1), folder / f"guest{number}.npz")
        write(simulated_cube("s5", 3), folder / "probe.hdr")
        body = form(*folder.glob("probe.*"))
        with station(gallery.path, folder / "uploads") as (connect, server):
            results = [
                overhead(connect, gallery, folder / "probe.hdr", body, arguments.repeats),
                throughput(connect, body, arguments.repeats),
                soak(connect, server, folder, body, arguments.requests),
                large_upload(connect, folder, body),
            ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
