"""Videos and DICOM files made from any pictures.

frames = examination([one, other])  # live, frozen on `one`, live, frozen on `other`, live
write_clip(tmp_path / "clip.mp4", frames)
freeze_times(2)  # [(0.6, 1.6), (2.2, 3.2)]
"""

from fractions import Fraction
from itertools import chain

import av
import cv2
import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

RATE = 25
_MATRICES = {"ITU709": 1, "ITU601": 6}


def moved(picture, across, down, *, blur=0.0):
    """The tissue shifted under a field of view that stays where it is."""
    matrix = np.float32([[1, 0, across], [0, 1, down]])
    shifted = cv2.warpAffine(
        picture, matrix, picture.shape[1::-1], flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )
    if blur:
        shifted = cv2.GaussianBlur(shifted, (0, 0), blur)
    return cv2.copyTo(shifted, cv2.inRange(cv2.extractChannel(picture, 1), 9, 255))


def live(picture, frames, *, speed=3.0, blur=0.0):
    """The scope closing in on `picture` at `speed` pixels a frame, and stopping one step short."""
    for left in range(frames, 0, -1):
        yield moved(picture, 0.8 * speed * left, -0.6 * speed * left, blur=blur)


def examination(pictures, *, live_frames=15, frozen_frames=25):
    """For each picture a live stretch and then a freeze on it; last, one more live stretch."""
    for image in pictures:
        yield from live(image, live_frames, blur=2.0)
        yield from [image] * frozen_frames
    yield from live(image, live_frames, blur=2.0)


def freeze_times(count, *, live_frames=15, frozen_frames=25, rate=RATE):
    """When each freeze of an `examination` starts and ends."""
    period = live_frames + frozen_frames
    return [((n * period + live_frames) / rate, (n + 1) * period / rate) for n in range(count)]


def on_screen(picture, size=(1920, 1080)):
    """The picture at the right of a black screen, as a processor shows it."""
    width, height = size
    across = min(width, round(picture.shape[1] * height / picture.shape[0]))
    screen = np.zeros((height, width, 3), np.uint8)
    screen[:, width - across :] = cv2.resize(
        picture, (across, height), interpolation=cv2.INTER_AREA
    )
    return screen


def with_overlays(frames, *, name="DOE JANE 1950-02-03"):
    """Add a name, a ticking clock and, at the lower left, an inset that never stops moving."""
    for number, frame in enumerate(frames):
        height, width = frame.shape[:2]
        if number == 0:
            middle = frame[height // 4 : -height // 4, width // 2 : -width // 8]
            inset = cv2.resize(middle, (width // 4, height // 3))
        frame = frame.copy()
        frame[-len(inset) :, : width // 4] = np.roll(inset, (2 * number, 3 * number), (0, 1))
        for line, text in enumerate((name, f"10:41:{number / RATE:05.2f}"), 1):
            place = (width // 50, line * height // 12)
            cv2.putText(frame, text, place, cv2.FONT_HERSHEY_SIMPLEX, height / 1000, (255,) * 3, 1)
        yield frame


def with_noise(frames, deviation, *, seed=0):
    """Add fresh noise to every frame, as analogue capture does."""
    rng, grain = np.random.default_rng(seed), None
    for frame in frames:
        height, width = frame.shape[:2]
        if grain is None:
            grain = rng.normal(0, deviation, (height + 64, width + 64, 1)).round().astype(np.int16)
            grain = grain.repeat(3, axis=2)
        y, x = rng.integers(0, 64, 2)
        yield cv2.add(frame, grain[y : y + height, x : x + width], dtype=cv2.CV_8U)


def write_clip(
    path,
    frames,
    *,
    codec="libx264",
    rate=RATE,
    times=None,
    options=None,
    pix_fmt="yuv420p",
    matrix="ITU709",
    full_range=False,
    tagged=True,
    comment=None,
    prepare=None,
    format=None,
    container_options=None,
):
    """Encode RGB frames, cropped to even sides, and return `path`.

    `times` gives each frame's time in seconds, `options` goes to the encoder, and `prepare` is
    called with the stream before the first frame.
    """
    frames = iter(frames)
    first = next(frames)
    height, width = (side // 2 * 2 for side in first.shape[:2])
    defaults = {
        "libx264": {"crf": "20", "preset": "veryfast"},
        "libx265": {"crf": "20", "preset": "ultrafast", "x265-params": "log-level=none"},
    }.get(codec, {"qmin": "2", "qmax": "3"})
    tick = Fraction(1, 1000) if times is not None else 1 / Fraction(rate)
    scaler = av.video.reformatter.VideoReformatter()
    with av.open(str(path), "w", format=format, container_options=container_options) as container:
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream(codec, rate=rate, options=defaults | (options or {}))
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, pix_fmt
        encoder.time_base, encoder.thread_count = tick, 1
        if tagged:
            encoder.colorspace, encoder.color_range = _MATRICES[matrix], 1 + full_range
        if prepare:
            prepare(stream)
        for number, rgb in enumerate(chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb[:height, :width]), "rgb24")
            frame = scaler.reformat(
                frame, format=pix_fmt, dst_colorspace=matrix, dst_color_range=1 + full_range
            )
            if not tagged:
                frame.colorspace, frame.color_range = 2, 0
            frame.pts = number if times is None else round(times[number] / tick)
            frame.time_base = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def dicom_of(pictures, *, syntax=uid.ExplicitVRLittleEndian, encoded=None, pieces=1, **tags):
    """A dataset of RGB pictures, or of their `encoded` frames or video, each cut into `pieces`."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.VLEndoscopicImageStorage, uid.generate_uid()
    dataset.Modality, dataset.PatientName, dataset.PatientID = "ES", "Doe^Jane", "0074711"
    dataset.PatientBirthDate, dataset.StudyInstanceUID = "19500203", "1.2.826.0.1.3680043.8.498.1"
    dataset.Rows, dataset.Columns = pictures[0].shape[:2]
    dataset.SamplesPerPixel, dataset.PlanarConfiguration, dataset.PixelRepresentation = 3, 0, 0
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.PhotometricInterpretation = "RGB"
    if len(pictures) > 1:
        dataset.NumberOfFrames = len(pictures)
    if encoded is None:
        dataset.PixelData = b"".join(image.tobytes() for image in pictures)
    else:
        dataset.PixelData = encapsulate(encoded, fragments_per_frame=pieces, has_bot=False)
    dataset["PixelData"].VR = "OB"
    dataset.update(tags)
    return dataset


def write_dicom(path, pictures, **options):
    """Save `dicom_of(pictures, **options)` and return `path`."""
    dicom_of(pictures, **options).save_as(path, enforce_file_format=True)
    return path


def write_document(path, kind=uid.ComprehensiveSRStorage):
    """Save an object with no picture, of the same patient and study as `dicom_of`'s."""
    dataset = dicom_of([np.zeros((2, 2, 3), np.uint8)], SOPClassUID=kind)
    del dataset[0x00280000:]
    dataset.save_as(path, enforce_file_format=True)
    return path
