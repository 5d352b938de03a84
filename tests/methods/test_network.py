import hashlib
import os
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from scipy.spatial.distance import cosine

import hsface
from hsface import Gallery, HsfaceError
from hsface.acquisition.acquire import acquire
from hsface.downloads import cache_folder
from hsface.embedders import embeddings, loading, onnx_file, sface
from hsface.embedders.loading import load_network
from hsface.embedders.network import Network
from hsface.face.landmarks import eye_centres
from hsface.methods import create


def save_network(path, weights, first_steps=()):
    """With SFace's input and output: the pixels are pooled, and put through one linear layer."""
    names = ["data", *first_steps]
    nodes = [helper.make_node(step, [before, "two"], [step]) for before, step in pairwise(names)]
    nodes += [
        helper.make_node("AveragePool", [names[-1]], ["pooled"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["pooled"], ["flat"]),
        helper.make_node("Gemm", ["flat", "weights", "bias"], ["fc1"]),
    ]
    values = {"two": [2], "weights": weights, "bias": 0 * weights[0]}
    constants = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in values.items()]
    shapes = {"data": [1, 3, 112, 112], "fc1": [1, weights.shape[1]]}
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name, shape in shapes.items()
    ]
    graph = helper.make_graph(nodes, "small", *ends, constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)
    return str(path)


def opencvs_crop(recognizer, portrait):
    five = np.vstack([eye_centres(portrait.landmarks), portrait.landmarks[[1, 61, 291]]])[:, :2]
    return recognizer.alignCrop(
        portrait.picture[..., ::-1].copy(), np.float32([[0, 0, 0, 0, *five.ravel(), 1]])
    )


@pytest.fixture(scope="module")
def random_network(tmp_path_factory):
    weights = np.random.default_rng(0).normal(size=(588, 128))
    return save_network(tmp_path_factory.mktemp("networks") / "random.onnx", weights)


def test_an_onnx_network_is_run_as_opencv_runs_sface(random_network, cube):
    portrait, recognizer = acquire(cube()).portrait, cv2.FaceRecognizerSF.create(random_network, "")
    theirs = recognizer.feature(opencvs_crop(recognizer, portrait)).ravel()
    ours = load_network(random_network, "rgb:0..255").embed(portrait)
    np.testing.assert_allclose(ours, theirs / np.linalg.norm(theirs) / np.sqrt(2), atol=2e-3)


def test_bgr_swaps_the_channels(random_network, cube):
    portrait = acquire(cube()).portrait
    swapped = replace(portrait, picture=portrait.picture[..., ::-1])
    bgr, rgb = (load_network(random_network, f"{order}:0..1").embed for order in ("bgr", "rgb"))
    np.testing.assert_allclose(bgr(portrait), rgb(swapped), atol=1e-5)
    assert np.abs(bgr(portrait) - rgb(portrait)).max() > 0.01


@pytest.mark.parametrize(
    ("name", "first_steps", "expected"),
    [
        ("w600k_r50.onnx", (), "rgb:-1..1"),
        ("from_mxnet.onnx", ("Sub", "Mul"), "rgb:0..255"),
        ("other.onnx", ("Mul", "Sub"), "rgb:-1..1"),
        ("AdaFace_ir50.onnx", (), "bgr:-1..1"),
    ],
)
def test_a_networks_input_follows_from_its_file(name, first_steps, expected, tmp_path):
    path = save_network(tmp_path / name, np.ones((588, 2)), first_steps)
    assert load_network(path).convention == expected
    assert load_network(path, "bgr:0..1").convention == "bgr:0..1"


def test_a_gallery_says_what_input_it_took_and_keeps_to_it(onnx_file, photo, tmp_path, caplog):
    own = shutil.copy(onnx_file, tmp_path / "own.onnx")
    Gallery(tmp_path / "gallery", settings={"embedder": own}).enroll(photo(), "s5")
    assert "RGB from -1 to 1" in caplog.text
    with pytest.raises(HsfaceError, match=r"taking rgb:-1\.\.1, which cannot be compared"):
        Gallery(tmp_path / "gallery", settings={"embedder_input": "bgr:-1..1"}).identify(photo())


def test_weights_in_another_file_load_and_count_in_the_checksum(random_network, photo, tmp_path):
    split, weights = tmp_path / "split.onnx", tmp_path / "split.data"
    onnx.save(
        onnx.load(random_network), split, save_as_external_data=True, location=weights.name, size_threshold=0
    )
    portrait = acquire(photo()).portrait
    whole, parts = (load_network(p, "rgb:0..1").embed(portrait) for p in (random_network, split))
    np.testing.assert_allclose(parts, whole, atol=1e-5)

    content, checksum = weights.read_bytes(), loading.embedder_checksum(str(split))
    weights.write_bytes(content[::-1])
    assert loading.embedder_checksum(shutil.copy(split, tmp_path / "changed.onnx")) != checksum
    for change, words in (
        (lambda: weights.write_bytes(content[:-1]), "must lie whole in its own folder"),
        (weights.unlink, r"its weights are in split\.data: No such file"),
        (
            lambda: split.write_bytes(split.read_bytes().replace(b"split.data", b"../it.data")),
            "in its own folder",
        ),
    ):
        change()
        with pytest.raises(HsfaceError, match=words):
            onnx_file.describe(split)


def test_the_checksum_of_external_weights_is_the_one_that_galleries_hold(tmp_path):
    model = onnx.load(save_network(tmp_path / "a.onnx", np.arange(588 * 2.0).reshape(588, 2)))
    onnx.save(
        model, tmp_path / "split.onnx", save_as_external_data=True, location="split.data", size_threshold=100
    )
    assert loading.embedder_checksum(str(tmp_path / "split.onnx")).startswith(
        "9f2e1366077ab7e1"
    )  # as in 0.3.0


def behind(path, nodes, shape, dtype=onnx.TensorProto.FLOAT, **constants):
    """That network with these nodes in front, which lead from "x" to "data"."""
    graph = (model := onnx.load(path)).graph
    nodes = [*nodes, *graph.node]
    for node in nodes:
        node.input[:] = ["data" if name == graph.input[0].name else name for name in node.input]
    del graph.node[:], graph.input[:]
    graph.node.extend(nodes)
    graph.input.append(helper.make_tensor_value_info("x", dtype, shape))
    graph.initializer.extend(numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    return model


def step(operator, *others, to="data", of="x", **attributes):
    return helper.make_node(operator, [of, *others], [to], **attributes)


def with_length_first(path):
    graph = (model := onnx.load(path)).graph
    graph.node.append(step("ReduceL2", of="fc1", to="length", axes=[1]))
    graph.output.insert(0, helper.make_tensor_value_info("length", onnx.TensorProto.FLOAT, [1, 1]))
    return model


def with_constants(path):
    graph = (model := onnx.load(path)).graph
    for tensor in graph.initializer:
        graph.node.insert(0, helper.make_node("Constant", [], [tensor.name], value=tensor))
    del graph.initializer[:]
    return model


FORMS = {
    "float16": lambda path: behind(
        path, [helper.make_node("Cast", ["x"], ["data"], to=1)], [1, 3, 112, 112], onnx.TensorProto.FLOAT16
    ),
    "channels last": lambda path: behind(path, [step("Transpose", perm=[0, 3, 1, 2])], ["N", 112, 112, 3]),
    "larger": lambda path: behind(
        path, [step("AveragePool", kernel_shape=[2, 2], strides=[2, 2])], [1, 3, 224, 224]
    ),
    "length first": with_length_first,
    "external constants": with_constants,
    "quantised and scaling": lambda path: behind(
        path,
        [
            step("QuantizeLinear", "one", to="whole"),
            step("DequantizeLinear", "one", of="whole", to="rounded"),
            step("Sub", "half", of="rounded", to="centred"),
            step("Div", "half", of="centred"),
        ],
        [1, 3, 112, 112],
        one=np.float32(1),
        half=np.float32(127.5),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_network_is_given_what_it_declares(form, random_network, cube, tmp_path):
    external = {"save_as_external_data": "external" in form, "convert_attribute": True}
    onnx.save(FORMS[form](random_network), tmp_path / "form.onnx", **external)
    portrait = acquire(cube()).portrait
    plain, changed = (
        load_network(str(path)).embed(portrait) for path in (random_network, tmp_path / "form.onnx")
    )
    assert cosine(plain, changed) < 1e-3


def test_output_that_is_not_finite_is_named(photo, tmp_path):
    path = save_network(tmp_path / "broken.onnx", np.full((588, 2), np.nan))
    with pytest.raises(HsfaceError, match=r"broken\.onnx: this network's output is not finite"):
        Gallery(tmp_path / "gallery", settings={"embedder": path}).enroll(photo(), "someone")


@pytest.fixture
def spectral(tmp_path):
    """Puts a mixing of 31 bands into three channels in front of a network."""
    mix = np.exp(-0.5 * ((np.arange(400, 701, 10) - np.array([[605], [545], [460]])) / 28) ** 2)
    mix = np.float32(mix / mix.sum(axis=1, keepdims=True))[..., None, None]

    def make(path):
        onnx.save(
            behind(path, [step("Conv", "mix", kernel_shape=[1, 1])], [1, 31, 112, 112], mix=mix),
            tmp_path / "s.onnx",
        )
        return str(tmp_path / "s.onnx")

    return make


def test_a_spectral_network_is_given_what_export_writes(spectral, random_network, cube, cli, tmp_path):
    hsface.write(cube(), tmp_path / "data" / "ann" / "1.npz")
    cli("export", tmp_path / "data", tmp_path / "out")
    exported, path = np.load(tmp_path / "out" / "cubes" / "000001.npz"), spectral(random_network)
    for setting, bands in (
        ("auto", 2 * exported["cube"] / exported["full_scale"] - 1),
        ("unscaled", exported["cube"]),
    ):
        (theirs,) = ReferenceEvaluator(path).run(None, {"x": bands.transpose(2, 0, 1)[None]})
        ours = create("network", {"embedder": path, "embedder_input": setting}).extract(cube())
        assert cosine(ours["embeddings"][0], theirs[0]) < 1e-6


def test_a_spectral_network_is_a_gallerys(spectral, onnx_file, cube, people, cli, tmp_path):
    gallery = Gallery(tmp_path / "g", "network", settings={"embedder": (path := spectral(onnx_file))})
    list(gallery.enroll_each([(cube(person, number), person) for person in people[:10] for number in (1, 2)]))
    answers = [gallery.identify(cube(person, 3)) for person in people]
    assert [answer.candidates[0].name for answer in answers[:10]] == people[:10]
    assert sum(answer.name in people[:10] for answer in answers[:10]) >= 5
    assert [answer.name for answer in answers[10:]] == [None] * 3
    assert gallery.identify(cube(people[0], 3, picture="print")).status == "not_skin"
    with pytest.raises(HsfaceError, match=r"it has 20 bands, and s\.onnx takes 31"):
        Gallery(tmp_path / "h", "network", settings={"embedder": path}).enroll(
            cube().take_bands(range(20)), "a"
        )
    with pytest.raises(HsfaceError, match="it takes 31 bands and not an image"):
        Gallery(tmp_path / "h", settings={"embedder": path}).enroll(cube(), "a")


def test_without_a_nuisance_the_score_is_the_cosine(rng):
    references, probe = rng.normal(1, 1, (5, 3, 16)), rng.normal(1, 1, (3, 16))
    cosines = embeddings.Cosines(references, np.zeros((16, 2)))
    for capture, (bare, masked, _) in enumerate(references):
        assert 1 - cosines(probe, "none")[capture] == pytest.approx(cosine(probe[0], bare))
        assert 1 - cosines(probe, "mask")[capture] == pytest.approx(
            (cosine(probe[0], masked) + cosine(probe[1], bare)) / 2
        )


def test_only_a_condition_that_both_faces_share_counts_against_them():
    in_glasses, in_shadow, plain = (0.6, 0, 0.8), (0, 0.6, 0.8), (0, 0, 1)
    cosines = embeddings.Cosines(
        np.array([[face] * 3 for face in (in_glasses, in_shadow, plain)]), np.eye(3)[:, :2]
    )
    assert cosines(np.array([in_glasses] * 3), "none") == pytest.approx([0.64, 0.64, 0.8])


def squeezed(photograph, across, down):
    picture = cv2.resize(photograph.data, None, fx=3 * across, fy=3 * down, interpolation=cv2.INTER_CUBIC)
    return hsface.Cube(picture)


@pytest.mark.parametrize(("across", "down"), [(1, 0.6), (0.55, 1)])
def test_the_network_sees_a_stretched_face_in_proportion(across, down, onnx_file, photo, people, monkeypatch):
    method = hsface.Fusion(embedder=onnx_file).resolved()
    plain = [method.extract(photo(person, 1))["embeddings"][0] for person in people]

    def distance_to_own():
        stretched = [method.extract(squeezed(photo(p, 3), across, down))["embeddings"][0] for p in people]
        return np.mean(list(map(cosine, plain, stretched)))

    corrected = distance_to_own()
    monkeypatch.setattr("hsface.methods.fusion.method.in_proportion", lambda portrait: portrait)
    assert corrected < 0.9 * distance_to_own()


def test_a_rebuild_without_sources_brings_stretched_faces_into_proportion(
    onnx_file, photo, tmp_path, monkeypatch
):
    gallery = Gallery(tmp_path / "old", settings={"embedder": onnx_file})
    with monkeypatch.context() as as_before:
        as_before.setattr("hsface.methods.fusion.method.in_proportion", lambda portrait: portrait)
        gallery.enroll(squeezed(photo("s5", 1), 1, 0.6), "s5")
    gallery.rebuild(tmp_path / "new")
    assert gallery.identify(photo("s5", 2)).status == "unknown"
    assert Gallery(tmp_path / "new").identify(photo("s5", 2)).name == "s5"


def test_a_network_that_cannot_tell_people_apart_is_refused(random_network, photo, tmp_path):
    with pytest.raises(HsfaceError, match=r"random\.onnx: this network cannot tell the sample faces apart"):
        Gallery(tmp_path / "gallery", settings={"embedder": random_network}).enroll(photo(), "someone")
    assert not (tmp_path / "gallery").exists()


@pytest.mark.parametrize("name", ["junk.onnx", "junk.dat"])
def test_a_file_that_is_no_network(name, tmp_path, photo):
    (tmp_path / name).write_text("junk")
    with pytest.raises(HsfaceError, match=f"{name}: not dlib's ResNet"):
        Gallery(tmp_path / "gallery", settings={"embedder": tmp_path / name}).enroll(photo(), "someone")


def test_a_network_is_measured_once_and_cached_by_its_checksum(dlib_file, monkeypatch):
    dlib = load_network(dlib_file)
    scale = dlib.scale
    # dlib's embeddings lie so far from zero that even strangers' have a high cosine.
    assert 0.8 < scale.means[0, 0] < scale.most_alike_plain.mean < 1
    assert scale.means[1, 1] > scale.means[1, 0] and scale.most_alike.mean > 0.5
    monkeypatch.setattr("hsface.embedders.scale.measure", None)
    np.testing.assert_equal(vars(replace(dlib, path=Path("x.dat")).scale), vars(scale))


def test_a_gallery_records_its_network(onnx_file, dlib_file, photo, tmp_path, cli):
    own = shutil.copy(onnx_file, tmp_path / "own.onnx")
    for name, embedder in (("with", own), ("without", "none")):
        Gallery(tmp_path / name, settings={"embedder": embedder}).enroll(photo(), "s5")
    answer = Gallery(tmp_path / "with", hsface.Fusion()).identify(photo("s5", 2))
    assert (answer.name, answer.details["compared"]) == ("s5", ["texture", "network"])
    assert "own.onnx" in cli("list", tmp_path / "with").out

    moved = shutil.move(own, tmp_path / "moved.onnx")
    with pytest.raises(HsfaceError, match=r"own\.onnx: No such file"):
        Gallery(tmp_path / "with").identify(photo())
    assert Gallery(tmp_path / "with", settings={"embedder": moved}).identify(photo("s5", 2)) == answer
    for name in ("with", "without"):
        with pytest.raises(HsfaceError, match="cannot be compared"):
            Gallery(tmp_path / name, settings={"embedder": dlib_file}).identify(photo())


def test_only_a_covered_probe_costs_a_second_pass(onnx_file, cube, people, tmp_path, monkeypatch):
    gallery = Gallery(tmp_path / "gallery", settings={"embedder": onnx_file})
    for person in people[:6]:
        gallery.enroll(cube(person, 1), person)
    passes, run = [], Network.embed
    monkeypatch.setattr(Network, "embed", lambda *arguments: passes.append(1) or run(*arguments))
    monkeypatch.setattr("hsface.embedders.onnx_file.describe", None)
    for cover, n_passes in (({}, 1), ({"mask": True}, 2), ({"glasses": True}, 2)):
        passes.clear()
        assert (gallery.identify(cube(people[0], 2, **cover)).name, len(passes)) == (people[0], n_passes)


@pytest.fixture
def hub(onnx_file):
    """A hub on loopback. Its `mode` is "serves", "stumbles" (once), "missing" or "silent"."""
    model, ended = onnx.load(onnx_file), threading.Event()
    # Like SFace, it scales its own input.
    graph, scaled = model.graph, model.graph.input[0].name
    graph.initializer.extend(
        numpy_helper.from_array(np.float32([v]), n) for n, v in (("mean", 127.5), ("gain", 1 / 127.5))
    )
    graph.node.insert(0, helper.make_node("Mul", ["centred", "gain"], [scaled]))
    graph.node.insert(0, helper.make_node("Sub", ["pixels", "mean"], ["centred"]))
    graph.input[0].name = "pixels"
    content = model.SerializeToString()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            if server.mode == "stumbles":
                server.mode = "serves"
                self.send_error(503)
                return
            if server.mode == "silent":
                ended.wait(60)
                return
            self.send_response(200 if server.mode == "serves" and self.path.endswith(sface.FILE) else 404)
            for name, value in {
                "ETag": '"1"',
                "X-Repo-Commit": "a" * 40,
                "Content-Length": len(content),
            }.items():
                self.send_header(name, str(value))
            self.end_headers()

        def do_GET(self):
            server.requests.append(self.headers)
            self.do_HEAD()
            with suppress(OSError):
                self.wfile.write(content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.requests = []
        server.checksum = hashlib.sha256(content).hexdigest()
        yield server
        ended.set()
        server.shutdown()


def run_with_hub(hub, folder, *arguments, trust=True):
    """The command, in a process that knows only this hub, and that takes its file for SFace if it is to trust it."""
    code = f"import hsface.embedders.sface as s; s.SHA256 = {hub.checksum if trust else sface.SHA256!r}\n"
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HSFACE_MODELS"))
    }
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(folder / "hub"),
        "HF_TOKEN": "secret",
        "HSFACE_TIME_LIMIT": "0",  # a worker that is not forked would know nothing of the checksum above
    }
    # A cache of its own, or the test network would stay in the user's as SFace.
    if not (folder / "cache").exists():
        shutil.copytree(cache_folder(), folder / "cache", ignore=shutil.ignore_patterns("tests", sface.FILE))
    environment["HSFACE_CACHE"] = str(folder / "cache")
    command = [sys.executable, "-c", code + "from hsface.cli import main; main()", *map(str, arguments)]
    return subprocess.run(
        command, env=environment | {"no_proxy": "127.0.0.1"}, capture_output=True, text=True, timeout=50
    )


def test_a_new_gallery_takes_sface_from_the_hub_and_an_old_one_stays(hub, samples, tmp_path):
    hub.mode, capture = "stumbles", samples / "s5" / "1.pgm"
    Gallery(tmp_path / "old").enroll(samples / "s6" / "1.pgm")
    for name, embedder in (("new", "sface"), ("old", None)):
        run = run_with_hub(hub, tmp_path, "enroll", tmp_path / name, capture)
        assert (run.returncode, "without a face network" in run.stderr) == (0, False), run.stderr
        assert Gallery(tmp_path / name).description["settings"]["embedder"] == embedder
    assert [request["Authorization"] for request in hub.requests] == [None, None]
    next((tmp_path / "cache").rglob(sface.FILE)).write_bytes(b"damaged")
    assert run_with_hub(hub, tmp_path, "identify", tmp_path / "new", capture).returncode == 0
    hub.mode = "missing"
    assert '"network"' in run_with_hub(hub, tmp_path, "identify", tmp_path / "new", capture, "--json").stdout
    hub.mode = "serves"
    run = run_with_hub(hub, tmp_path, "enroll", tmp_path / "other", capture, "--embedder=sface", trust=False)
    assert (run.returncode, "wrong checksum" in run.stderr) == (2, True)


@pytest.mark.parametrize("mode", ["missing", "silent"])
def test_without_the_hub_it_goes_on_and_says_so_in_one_line(mode, hub, samples, tmp_path):
    hub.mode = mode
    run = run_with_hub(hub, tmp_path, "enroll", tmp_path / "gallery", samples / "s5" / "1.pgm")
    line, of_the_skin_check = run.stderr.splitlines()
    assert "no skin reference" in of_the_skin_check
    assert (run.returncode, "without a face network" in line, "rebuild" in line) == (0, True, True)
    assert Gallery(tmp_path / "gallery").description["settings"]["embedder"] is None
