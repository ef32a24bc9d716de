"""Save a run's results: its index, and each lesion's report and masks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from numpy.typing import NDArray

from idps.base import (
    EARLIER,
    EXPORTS,
    MASKS,
    REPORTS,
    WRITTEN,
    Ledger,
    Progress,
    run_stage,
    using_language,
)
from idps.core import FrameResult, LesionResult, mask_png
from idps.errors import InputError, OutputError
from idps.runs import (
    Entry,
    FileIndex,
    Folder,
    Group,
    Record,
    Run,
    fingerprint,
    open_folder,
    unlabelled_exports,
)
from idps.version import __version__

_PROBLEMS_SHOWN = 5
_IN_PART = " in part"


@dataclass
class Problems:
    """Collects errors, so that a file that cannot be written does not stop the others."""

    messages: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except (OutputError, OSError) as error:
            self.messages.append(str(error))

    def report(self) -> None:
        """Raise an `OutputError` that lists them, if there are any."""
        if lines := list(dict.fromkeys(self.messages)):
            if len(lines) > _PROBLEMS_SHOWN:
                lines[_PROBLEMS_SHOWN:] = [f"... and {len(lines) - _PROBLEMS_SHOWN} more."]
            advice = "Every frame's result is kept. Run the same command again to write the rest."
            raise OutputError("\n".join([*lines, advice]))


@dataclass(frozen=True)
class _File:
    """A mask or a report. `make` returns its content, and whether all its images were there.

    `former` has its subjects under another id of its lesion.
    """

    lesion: str
    subject: str
    title: str
    stamp: str
    make: Callable[[], tuple[bytes, bool]]
    former: Sequence[str] = ()

    @property
    def result(self) -> str:
        return self.stamp.partition(" ")[0]


def save_lesions(
    run: Run,
    before: FileIndex,
    folder: Folder,
    *,
    masks: bool,
    reports: bool,
    workers: int,
    progress: Progress | None = None,
) -> Problems:
    """Store the index, and make the files of the run's lesions show their present results.

    Masks and reports that are not asked for stay only while they are still right.
    """
    index, problems = run.file_index, Problems()
    homes = index.homes() | before.homes() | (before.behind if index.part is None else index.part)
    saved = replace(index, behind=index.behind | homes, in_database=True)
    saved.save(run.out, before)

    write = partial(_write, run, folder, problems, workers, progress)
    measured = (
        _mask(run, g, *row) for g in run.groups.values() for row in g.rows if row[1].load_evidence
    )
    keep = write(MASKS, ".png", list(measured), wanted=masks)
    keep |= write(REPORTS, ".html", [_report(run, each) for each in run.lesions], wanted=reports)
    labels = tuple(map(run.label_prefix, [None] if index.part is None else homes))
    with problems.noting():
        if index.part is None:
            folder.sweep((MASKS, REPORTS), keep)
        else:
            folder.delete(
                f.name for f in folder if f.result_label.startswith(labels) and f.name not in keep
            )
    with problems.noting():
        if index.part is None:
            _label_old_exports(run)
        _withdraw_outdated(run, run.out / EXPORTS, labels)
    if not problems.messages:
        replace(saved, behind=saved.behind - homes).save(run.out, saved)
    return problems


def report_name(run: Run, folder: Folder, lesion: LesionResult) -> str | None:
    """Return the lesion's report, if it has one of its present result."""
    return _existing(folder, _report(run, lesion))


def mask_name(
    run: Run, folder: Folder, group: Group, entry: Entry, frame: FrameResult
) -> str | None:
    """Return the frame's mask, if it has one of its present result."""
    return _existing(folder, _mask(run, group, entry, frame)) if frame.load_evidence else None


def _existing(folder: Folder, file: _File) -> str | None:
    names = (folder.last_name(subject, file.result) for subject in (file.subject, *file.former))
    return next((name for name in names if name and (folder.path / name).is_file()), None)


def _write(
    run: Run,
    folder: Folder,
    problems: Problems,
    workers: int,
    progress: Progress | None,
    below: str,
    suffix: str,
    files: list[_File],
    *,
    wanted: bool,
) -> set[str]:
    """Write the outdated ones, if they are `wanted`. Return the names of all that are right."""
    if not wanted:
        return {name for file in files if (name := folder.kept(file.subject, file.result))}
    result_label = cache(run.result_label)

    def write(named: tuple[_File, str]) -> str | None:
        file, name = named
        with problems.noting():
            if folder.holds(name, file.stamp):
                return name
            try:
                content, whole = file.make()
            except Exception as error:  # One page must not cost the run its tables.
                raise OutputError(f"Cannot make {folder.path / name}: {error!r}") from error
            if not whole:
                if folder.kept(file.subject, file.result):  # It may hold the only images.
                    return name
                _keep_earlier_report(folder, name, file.former)
            stamp = file.stamp if whole else file.stamp + _IN_PART
            label = result_label(file.lesion)
            folder.write(name, content, subject=file.subject, stamp=stamp, result_label=label)
            return name
        return folder.kept(file.subject, file.result)

    named = [(file, folder.name_for(file.subject, below, file.title, suffix)) for file in files]
    return set(filter(None, run_stage(below.title(), write, named, workers, progress)))


def _keep_earlier_report(folder: Folder, name: str, former: Sequence[str]) -> None:
    """Copy a report that has its images, before one that lacks them replaces it."""
    lines = (line for line in folder if line.name == name or line.subject in former)
    whole = (line.name for line in lines if not line.stamp.endswith(_IN_PART))
    folder.keep_copies(whole, folder.path / EARLIER)


def _label_old_exports(run: Run) -> None:
    if lines := unlabelled_exports(run.out):
        labels = _labels(run) | _labels(run, renamed=True)
        with open_folder(run.out / EXPORTS, job=None, writes="lesions") as folder:
            for line, result in lines.items():
                label = labels.get(result, run.label_prefix(None))
                folder.add(line._replace(result_label=f"{label} {result}"))


def _labels(run: Run, *, renamed: bool = False) -> dict[str, str]:
    """Return the label for each present result, or for each under another id of its lesion."""
    return dict(
        run.result_label(lesion, id_).split()[::-1]
        for lesion in run.lesions
        for id_ in (run.other_ids(lesion) if renamed else [None])
    )


def _withdraw_outdated(run: Run, path: Path, labels: tuple[str, ...]) -> None:
    """Delete the files that another command made from earlier results of these lesions.

    Those that differ only in the id are kept in `earlier`, since they may hold the only images.
    """

    def outdated(ledger: Ledger) -> dict[str, str]:
        own = (line for line in ledger if line.result_label.startswith(labels))
        made = {line.name: line.result_label.split()[1] for line in own}
        present = _labels(run) if made else {}
        return {name: result for name, result in made.items() if result not in present}

    if any((path / name).exists() for name in outdated(Ledger(path, WRITTEN))):
        with open_folder(path, job=None, writes="lesions") as folder:
            files, renamed = outdated(folder), _labels(run, renamed=True)
            copies = (name for name, result in files.items() if result in renamed)
            folder.keep_copies(copies, run.out / EARLIER / EXPORTS)
            folder.delete(files)


def _mask(run: Run, group: Group, entry: Entry, frame: FrameResult) -> _File:
    title, record = group.id, frame.load_evidence
    if not (run.anonymized or (entry.is_named_after_file and group.id == entry.lesion)):
        title += f"_{Path(entry.file).stem}"
    if entry.is_multi_frame:
        title += f"_{frame.index}"
    variant = [record.name] if frame.uncorrected and isinstance(record, Record) else []
    stamp = fingerprint(run.recipe.digest, entry.sha256, *variant)
    assert record
    subject = fingerprint(MASKS, entry.place, title)
    return _File(group.id, subject, title, stamp, lambda: (mask_png(record()), True))


def _report(run: Run, lesion: LesionResult) -> _File:
    subject, *former = run.report_subjects(lesion)
    make = partial(_report_html, lesion, run.language)
    stamp = f"{run.stamp(lesion)} {__version__} {run.language}"
    return _File(lesion.lesion, subject, lesion.shown_id, stamp, make, former)


def _report_html(lesion: LesionResult, language: str) -> tuple[bytes, bool]:
    """A report that lacks an image, say of an unplugged drive, is made again next time."""
    from idps.reports import render_report

    missed: list[InputError] = []

    def watched(load: Callable[[], NDArray]) -> NDArray:
        try:
            return load()
        except InputError as error:
            missed.append(error)
            raise

    frames = tuple(
        replace(frame, load_image=frame.load_image and partial(watched, frame.load_image))
        for frame in lesion.frames
    )
    with using_language(language):
        return render_report(replace(lesion, frames=frames)).encode(), not missed
