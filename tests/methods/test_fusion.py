import os
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import hsface
from hsface import Cube, Gallery, HsfaceError


@pytest.fixture(scope="module")
def gallery(tmp_path_factory, people, cube):
    gallery = Gallery(tmp_path_factory.mktemp("fusion") / "gallery")
    for person in people[1:]:
        gallery.enroll([cube(person, 1), cube(person, 2)], person)
    return gallery


def printed(cube):
    """As ink renders skin: too bright in the violet, and flat in the far red."""
    data = cube.data * np.where((cube.wavelengths >= 410) & (cube.wavelengths <= 460), 1.4, 1)
    data[..., cube.wavelengths > 630] = data[..., cube.wavelengths == 630]
    return Cube(data, cube.wavelengths)


@pytest.mark.parametrize(
    ("cover", "least", "visible"),
    [
        ({}, 12, (0.9, 1)),
        ({"mask": True}, 11, (0.3, 0.55)),
        ({"mask": True, "glasses": True}, 10, (0.2, 0.45)),
    ],
    ids=["open", "mask", "forehead"],
)
def test_covered_faces_are_known_and_the_stranger_is_not(gallery, people, cube, cover, least, visible):
    answers = {person: gallery.identify(cube(person, 3, **cover)) for person in people}
    assert answers.pop(people[0]).status == "unknown"
    assert sum(a.candidates[0].name == person for person, a in answers.items() if a.candidates) >= least
    assert all(answer.name in (person, None) for person, answer in answers.items())
    assert (
        visible[0] <= np.median([a.details["visible"] for a in answers.values() if a.details]) <= visible[1]
    )


def test_real_photographs(samples):
    summary = hsface.evaluate(samples, protocol=hsface.Protocol("first", train=2)).summary
    assert summary["rank1"] >= 0.97
    assert summary["match_rate"] >= 0.8
    assert summary["wrong_match_rate"] == 0


def test_a_covered_enrolment_is_left_out_too(people, cube):
    method = hsface.Fusion().fit([cube(person, 1, mask=True) for person in people], people)
    assert method.score([cube(person, 1, seed=0, noise=1.2) for person in people], people) == 1


def test_a_probe_with_other_bands_on_its_side(gallery, cube):
    wide = cube("s6", 1, "visible+nir").take_bands(list(range(2, 61)))
    assert gallery.identify(Cube(np.rot90(wide.data), wide.wavelengths)).name == "s6"


def test_a_print_is_not_skin(gallery, cube):
    assert gallery.identify(printed(cube("s6", 1))).status == "not_skin"
    assert Gallery(gallery.path, settings={"skin_check": False}).identify(printed(cube("s6", 1))).name == "s6"


def test_dim_or_glaring_skin_is_still_skin(gallery, people, cube):
    for person in people[1:]:
        bright = cube(person, 3)
        glaring = Cube(np.minimum(bright.data, np.percentile(bright.data[..., -1], 85)), bright.wavelengths)
        assert "not_skin" not in [
            gallery.identify(probe).status for probe in (cube(person, 3, noise=2.5), glaring)
        ]


@pytest.mark.parametrize("alone", [True, False])
def test_the_real_cube_is_known_again_but_not_its_print(gallery, cave, alone, tmp_path, rng):
    if not alone:
        shutil.copy(gallery.path, tmp_path / "gallery")
        assert gallery.identify(cave).status == "unknown"
    with_him = Gallery(tmp_path / "gallery")
    with_him.enroll(cave, "him")
    again = Cube(
        np.roll(cave.data, (9, -14), (0, 1)) + rng.normal(0, 1500, cave.data.shape), cave.wavelengths
    )
    assert with_him.identify(again).name == "him"
    assert with_him.identify(printed(cave)).status == "not_skin"


def small_network(path, seed):
    """A stand-in with SFace's input and output: a pooled picture through one random layer."""
    weights = np.random.default_rng(seed).normal(size=(3 * 14 * 14, 128))
    nodes = [
        helper.make_node("AveragePool", ["data"], ["pooled"], kernel_shape=[8, 8], strides=[8, 8]),
        helper.make_node("Flatten", ["pooled"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["fc1"]),
    ]
    ends = [
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)]
        for n, s in (("data", [1, 3, 112, 112]), ("fc1", [1, 128]))
    ]
    constant = numpy_helper.from_array((weights - weights.mean(axis=0)).astype(np.float32), "weights")
    onnx.save(
        helper.make_model(
            helper.make_graph(nodes, "small", *ends, [constant]), opset_imports=[helper.make_opsetid("", 13)]
        ),
        path,
    )
    return str(path)


def test_a_gallery_records_its_embedder(tmp_path, photo):
    network = small_network(tmp_path / "small.onnx", 0)
    for person in ("s5", "s6"):
        Gallery(tmp_path / "with", settings={"embedder": network}).enroll(photo(person), person)
        Gallery(tmp_path / "without").enroll(photo(person), person)
    with_it, without = (Gallery(tmp_path / name).identify(photo()) for name in ("with", "without"))
    assert with_it.name == "s5"
    assert with_it.candidates[0].score - without.candidates[0].score == pytest.approx(2, abs=0.2)

    moved = shutil.move(network, tmp_path / "moved.onnx")
    with pytest.raises(HsfaceError, match=r"small\.onnx.*--embedder"):
        Gallery(tmp_path / "with").identify(photo())
    assert Gallery(tmp_path / "with", settings={"embedder": moved}).identify(photo()) == with_it
    for name in ("with", "without"):
        with pytest.raises(HsfaceError, match="cannot be compared"):
            Gallery(
                tmp_path / name, settings={"embedder": small_network(tmp_path / "other.onnx", 1)}
            ).identify(photo())


@pytest.mark.parametrize("name", ["junk.onnx", "junk.dat"])
def test_a_file_that_is_no_network(name, tmp_path, photo):
    (tmp_path / name).write_text("junk")
    with pytest.raises(HsfaceError, match=f"{name}: not an SFace"):
        Gallery(tmp_path / "gallery", settings={"embedder": tmp_path / name}).enroll(photo(), "someone")
    assert not (tmp_path / "gallery").exists()


@pytest.mark.skipif(
    "HSFACE_TEST_DLIB" not in os.environ, reason="HSFACE_TEST_DLIB does not name dlib's ResNet file"
)
def test_dlibs_network_tells_people_apart(photo):
    method = hsface.Fusion(embedder=os.environ["HSFACE_TEST_DLIB"])
    one, same, other = (
        method.extract(photo(*which))["embedding"] for which in (("s5", 1), ("s5", 2), ("s6", 1))
    )
    assert np.linalg.norm(one - same) < 0.6 < 0.75 < np.linalg.norm(one - other)
