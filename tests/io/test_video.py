"""Videos as cameras and recorders save them."""

from fractions import Fraction

import av
import numpy as np
import pytest

import hsface
from hsface.io.formats.video import Video


def encode(path, frames, codec="ffv1", pixels="gray", *, container=None, prepare=lambda stream: None):
    with av.open(str(path), "w", format=container) as file:
        stream = file.add_stream(codec, rate=25)
        stream.width, stream.height, stream.pix_fmt = frames[0].width, frames[0].height, pixels
        prepare(stream)
        for frame in [*frames, None]:
            file.mux(stream.encode(frame))
    return path


def ramp(count):
    """Smooth frames, each brighter than the last."""
    slope = np.add.outer(np.arange(48), np.arange(64))
    return [
        av.VideoFrame.from_ndarray((slope + 4 * number).astype(np.uint8), "gray") for number in range(count)
    ]


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "bits"),
    [("a.mkv", "ffv1", "gray10le", 10), ("a.mkv", "ffv1", "gray12le", 12), ("a.mov", "png", "gray16be", 16)],
)
def test_a_deep_video_keeps_its_very_values(name, codec, pixels, bits, rng, tmp_path):
    values = rng.integers(0, 2**bits, (32, 64)).astype(">u2" if pixels.endswith("be") else "<u2")
    (frame := av.VideoFrame(64, 32, pixels)).planes[0].update(values.tobytes())
    cube = hsface.read(encode(tmp_path / name, [frame], codec, pixels), mosaic="4x4")
    np.testing.assert_array_equal(cube.data[..., 5], values[1::4, 1::4])


@pytest.mark.parametrize(
    ("name", "container", "codec", "pixels"),
    [
        ("a.h264", "h264", "libx264", "yuv420p"),
        ("a.ts", "mpegts", "libx264", "yuv420p"),
        ("a.mts", "mpegts", "mpeg2video", "yuv420p"),
        ("a.flv", "flv", "flv", "yuv420p"),
        ("a.mjpeg", "mjpeg", "mjpeg", "yuvj420p"),
    ],
)
def test_every_usual_container_gives_all_its_frames_in_time(name, container, codec, pixels, tmp_path):
    path = encode(tmp_path / name, ramp(10), codec, pixels, container=container)
    frames, times = zip(*(video := Video(path)).timed(), strict=True)
    np.testing.assert_allclose(times, np.arange(10) / 25, atol=1e-3)
    np.testing.assert_allclose([frame.data.mean() for frame in frames], 55 + 4 * np.arange(10), atol=2)
    assert (video.problems, hsface.read(path, frame=9).data.shape) == ([], (48, 64, 1))


def test_a_stated_pixel_shape_is_undone_unless_another_is_given(tmp_path):
    def wide(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = encode(tmp_path / "a.mp4", ramp(1), "libx264", "yuv420p", prepare=wide)
    assert (hsface.read(path).data.shape, hsface.read(path, aspect=1).data.shape) == (
        (24, 64, 1),
        (48, 64, 1),
    )


def test_a_damaged_frame_is_passed_over_with_a_warning(tmp_path):
    content = bytearray(encode(path := tmp_path / "a.avi", ramp(10), "png").read_bytes())
    fifth = [place for place in range(len(content)) if content.startswith(b"\x89PNG", place)][4]
    data = content.index(b"IDAT", fifth) + 4
    content[data : data + 8] = bytes(8)
    path.write_bytes(content)
    video = Video(path)
    assert [frame.data[0, 0, 0] // 4 for frame in video] == [0, 1, 2, 3, 5, 6, 7, 8, 9]
    assert [problem.code for problem in video.problems] == ["frames_damaged"]


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_video_that_is_cut_off_is_answered_with_a_warning(name, photo, rng, cli, tmp_path):
    hsface.Gallery(tmp_path / "g").enroll(photo("s5", 1), "Ada")
    face = photo("s5", 2).data[..., 0]
    frames = [
        av.VideoFrame.from_ndarray(face ^ rng.integers(0, 2, face.shape, np.uint8), "gray") for _ in range(20)
    ]
    content = encode(path := tmp_path / name, frames).read_bytes()
    assert cli("identify", tmp_path / "g", path, "--json").records[0]["warnings"] == []
    path.write_bytes(content[: len(content) // 2])
    run = cli("identify", tmp_path / "g", path, "--json")
    assert "cut off" in run.err and "cut off" in run.records[0]["warnings"][-1]
    assert 7 <= run.records[0]["frames"]["seen"] <= 10


def test_a_video_given_as_a_reference_names_no_flag_that_does_not_exist(tmp_path, refusal):
    np.save(tmp_path / "a.npy", np.ones((48, 64)))
    video = encode(tmp_path / "white.mkv", [av.VideoFrame(64, 48, "gray") for _ in range(2)])
    assert refusal(tmp_path / "a.npy", white=video).endswith("save one frame as an image")
