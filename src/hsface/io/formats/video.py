"""Videos, cameras and streams, through PyAV."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

import numpy as np

from hsface.errors import HsfaceError, Problem
from hsface.io.formats.limits import check_size
from hsface.io.formats.stored import Stored
from hsface.io.options import ReadOptions

if TYPE_CHECKING:
    import av

# No playlists, which name other files and addresses.
_CONTAINERS = "mov,matroska,avi,asf,flv,mpeg,mpegts,mpegvideo,m4v,h264,hevc,mjpeg,jpeg_pipe"
_MAX_TINT = 3 / 255  # of the full range: what turning a grey frame into colour and back can add
_TIMEOUT_SECONDS = 5
_USUAL_RATE = 25  # frames a second, for a file that states none
_MISSING_FRAMES = 3  # a container's stated length may be off by a frame or two
_LARGEST_SIZE = "8192x8192"  # Linux's drivers answer with the nearest size that they have


class Video:
    """An open video file, or a device or a stream's address as text.

    Attributes
    ----------
    problems : list of Problem
        What was wrong with a file that could be read all the same. It is complete once all frames were taken.
    """

    def __init__(self, source: Path | str) -> None:
        import av

        self.problems: list[Problem] = []
        self._is_file = isinstance(source, Path)
        try:
            self._container = _open(source)
        except (av.FFmpegError, ValueError) as error:
            raise _cannot_open(error, self._is_file) from error
        if not (self._container.streams.video and self._container.streams.video[0].codec_context):
            raise HsfaceError("it holds no video that can be decoded", "unknown_kind")
        self._stream = stream = self._container.streams.video[0]
        check_size([max(stream.height, 1), max(stream.width, 1), 3])
        self._interval = 1 / float(stream.guessed_rate or _USUAL_RATE)

    def __iter__(self) -> Iterator[Stored]:
        return (frame for frame, _ in self.timed())

    def timed(self) -> Iterator[tuple[Stored, float]]:
        """Each frame with its time in seconds from the first. Damaged frames are passed over."""
        seconds, last_stamp = -self._interval, None
        with self._container:
            for frame in self._decoded():
                # A bare stream has no timestamps, and those of joined recordings start again.
                is_known = frame.pts is not None and last_stamp is not None and frame.time > last_stamp
                seconds += frame.time - last_stamp if is_known else self._interval  # type: ignore[operator]
                last_stamp = frame.time
                yield self._stored(frame), seconds

    def _decoded(self) -> Iterator["av.VideoFrame"]:
        """The intact frames. Damaged ones, and a file that ends before its stated length, go to `problems`."""
        import av

        n_damaged, end = 0, 0.0
        try:
            for packet in self._container.demux():
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.stream is not self._stream:
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError:
                    n_damaged += 1
                    continue
                n_damaged += sum(frame.is_corrupt for frame in frames)
                yield from (frame for frame in frames if not frame.is_corrupt)
        except av.FFmpegError as error:
            if not self._is_file:
                raise HsfaceError(f"the connection broke: {error.strerror}", "cut_off") from error
            end = -np.inf
        if n_damaged:
            cause = f"{n_damaged} of its frames could not be decoded, and the rest were used"
            self.problems.append(Problem(cause, "frames_damaged", frames=n_damaged))
        if self._is_file and end < self._stated_seconds() - _MISSING_FRAMES * self._interval:
            self.problems.append(Problem("it is cut off, and the frames before that were used", "cut_off"))

    def _stated_seconds(self) -> float:
        if self._container.format.name == "avi":  # whose duration FFmpeg takes from the file's size
            return self._stream.frames * self._interval
        return (self._container.duration or 0) / 1e6

    def _stored(self, frame: "av.VideoFrame") -> Stored:
        codec, pixel_shape = self._stream.codec_context.codec, self._stream.sample_aspect_ratio or 1
        is_sideways = frame.rotation % 180 != 0
        return Stored(
            np.rot90(_pixels(frame), round(frame.rotation / 90)),
            lossy_codec=codec.name if codec.lossy or not codec.lossless else None,
            aspect=float(1 / pixel_shape if is_sideways else pixel_shape),
        )


def _open(source: Path | str) -> Any:
    import av

    if isinstance(source, Path):
        return av.open(f"file:{source.absolute()}", container_options={"format_whitelist": _CONTAINERS})
    if "://" in source:
        return av.open(source, timeout=_TIMEOUT_SECONDS, container_options={"rtsp_flags": "prefer_tcp"})
    device, _, query = source.partition("?")
    chosen = dict(parse_qsl(query))
    if sys.platform != "linux":
        driver = "avfoundation" if sys.platform == "darwin" else "vfwcap"
        return av.open(device, format=driver, options=chosen)
    path = f"/dev/video{device}" if device.isdecimal() else device
    options = {"video_size": _LARGEST_SIZE} | chosen
    try:  # left to itself, FFmpeg takes 8 bits from a camera that also has 16
        return av.open(path, format="v4l2", options={"pixel_format": "gray16le"} | options)
    except av.FFmpegError:
        return av.open(path, format="v4l2", options=options)


def _cannot_open(error: Exception, is_file: bool) -> HsfaceError:
    """Why a source failed, in our words: FFmpeg's own message would repeat the address, with its password."""
    import av

    if is_file:
        return HsfaceError("it cannot be opened: it is cut off, damaged or no video", "cut_off")
    why = getattr(error, "strerror", None) or "this kind of camera is not supported here"
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        why = "it refuses the user name or password"
    elif isinstance(error, av.ExitError):
        why = f"it did not answer within {_TIMEOUT_SECONDS} s"
    return HsfaceError(f"it cannot be opened: {why}", "no_camera")


def _pixels(frame: "av.VideoFrame") -> np.ndarray:
    """(rows, cols, 1 or 3), with all the bits that the file has."""
    is_deep = max(component.bits for component in frame.format.components) > 8
    if frame.format.name.startswith("gray") and frame.format.components[0].bits <= 16:
        # From the plane itself, since a conversion would stretch 10 or 12 bits to 16.
        dtype = np.dtype((">u2" if frame.format.is_big_endian else "<u2") if is_deep else "u1")
        rows = np.frombuffer(frame.planes[0], dtype).reshape(frame.height, -1)  # type: ignore[call-overload]
        return rows[:, : frame.width, None].astype(dtype.newbyteorder("="))
    pixels = frame.to_ndarray(format="rgb48le" if is_deep else "rgb24")
    is_grey = np.ptp(pixels[::8, ::8], axis=2).max() <= _MAX_TINT * np.iinfo(pixels.dtype).max  # type: ignore[type-var]
    return pixels[..., 1, None] if is_grey else pixels


def read(path: Path, options: ReadOptions) -> Stored:
    """One frame: the one that the options name, or the only one."""
    number = options.frame or 0
    frames = list(islice(Video(path), number, number + 2))
    if not frames:
        raise HsfaceError(f"it has no frame {number}", "cut_off")
    if options.frame is None and len(frames) > 1:
        raise HsfaceError(
            "it is a video, and one cube is wanted: save one frame as an image", "several_frames"
        )
    return frames[0]
