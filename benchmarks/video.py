"""What finding freezes costs beside bare decoding, and whether memory grows with length.

    python -m benchmarks.video [--minutes 60]

The clips are 1080p H.264, made from real frames if IDPS_DATA is set and from simulated ones if
not. Times are CPU time, the least of three rounds.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

import idps
from idps.inputs import Recording, read_image
from idps.inputs.video.freezes import FreezeFinder
from idps.inputs.video.reader import open_video
from idps.simulator import Scene, simulate
from tests import clips


def decode(path: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1  # as idps does
        for _ in container.decode(video=0):
            pass


def find_freezes(path: Path) -> None:
    finder = FreezeFinder()
    with open_video(path) as video:
        for frame in video:
            finder.feed(frame)


def take_shots(path: Path) -> None:
    for _ in Recording(path).shots():
        pass


def cpu_seconds(job: Callable[[Path], None], path: Path) -> float:
    start = time.process_time()
    job(path)
    return time.process_time() - start


def repeat(clip: Path, path: Path, seconds: float) -> Path:
    """The clip over and over, without encoding it again."""
    with av.open(clip) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        length, tick = source.streams.video[0].duration, source.streams.video[0].time_base
        for turn in range(max(1, round(seconds / (length * tick)))):
            source.seek(0)
            for packet in source.demux(video=0):
                if packet.dts is not None:
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    target.mux(packet)
    return path


def report_cost(name: str, path: Path) -> None:
    jobs = (decode, find_freezes, take_shots)
    rounds = [[cpu_seconds(job, path) for job in jobs] for _ in range(3)]
    bare, finding, shots = map(min, zip(*rounds, strict=True))
    with av.open(path) as container:
        rate, frames = container.bit_rate / 1e6, container.streams.video[0].frames
    print(
        f"{name}, {rate:.1f} Mbit/s: decoding {1000 * bare / frames:.1f} ms a frame; "
        f"finding freezes {finding / bare - 1:+.0%}; with the shots' RGB {shots / bare - 1:+.0%}"
    )


def report_memory(path: Path) -> None:
    """The whole job, as `idps score` does it, in this one process."""
    process, used = psutil.Process(), []

    def note(stage: str, *_: int) -> None:
        if stage == "Video":
            used.append(process.memory_info().rss / 1e6)

    start = time.process_time()
    [lesion] = idps.score(path, path.with_name("out"), progress=note).lesions
    quarters = ", ".join(f"{part.max():.0f}" for part in np.array_split(used, 4))
    print(
        f"{len(used) / 60:.0f} minutes and {len(lesion.frames)} freezes scored in "
        f"{time.process_time() - start:.0f} s of CPU time; most MB in each quarter: {quarters}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1, help="length of the memory trial")
    minutes = parser.parse_args().minutes
    cv2.setNumThreads(0)
    if data := os.environ.get("IDPS_DATA"):
        image = read_image(min(Path(data, "ipcl/frames").iterdir()))
    else:
        image = simulate(0, Scene(), size=(1156, 1006)).picture
    screen = clips.on_screen(image)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for label, crf, grain in (("grainy", "21", 3), ("clean", "23", 0)):
            frames = clips.examination([screen], live_frames=25, frozen_frames=40)
            frames = clips.with_overlays(clips.with_noise(frames, grain))
            clip = clips.write_clip(folder / "clip.mp4", frames, options={"crf": crf})
            report_cost(label, repeat(clip, folder / "longer.mp4", 7))
        report_memory(repeat(clip, folder / "long.mp4", 60 * minutes))


if __name__ == "__main__":
    main()
