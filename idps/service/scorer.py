"""Score settled studies into the run, and queue each result that is new or was corrected."""

import json
import time
from contextlib import suppress
from pathlib import Path

from idps.batch import Refresher, add_lesion, analyse_ahead, refresh
from idps.corrections import FILE as CORRECTIONS_FILE
from idps.errors import IdpsError, InputError
from idps.runs import FileIndex, JobExecutor, Run, load_lesions
from idps.service.intake import Intake
from idps.service.queues import QueuedStudy

REVIEW_PAUSE_S = 10.0
"""A correction is sent once review has paused this long, and not stroke by stroke."""

_CORRECTED = "corrected frames"


class Scorer:
    def __init__(
        self, intake: Intake, executor: JobExecutor, tables: Refresher, workers: int
    ) -> None:
        self._intake, self._queues, self._monitor = intake, intake.queues, intake.monitor
        self._out, self._executor, self._tables = intake.options.out, executor, tables
        self._workers = workers
        self._corrections: tuple[int, int] | None = None
        self._corrected_at: float | None = None

    def step(self) -> bool:
        """Do the most urgent piece of work, and return whether there was any."""
        with self._monitor.watching("corrections"):
            self._follow_corrections()
        if study := self._queues.next_study():
            self._score(study)
        elif fresh := self._intake.fresh:
            files = [fresh.popleft() for _ in range(min(len(fresh), 2 * self._workers))]
            with suppress(IdpsError):  # Scoring the study will tell what is wrong.
                analyse_ahead(self._out, files, self._executor, self._workers)
        else:
            return False
        return True

    def _score(self, study: QueuedStudy) -> None:
        started = time.monotonic()
        try:
            if not (files := self._intake.files(study.key)):
                raise InputError("none of its files could be received")
            run = add_lesion(
                self._out,
                study.lesion,
                files,
                self._executor,
                workers=self._workers,
                incomplete=study.is_incomplete,
                from_path=study.lesion != study.key,
                language=self._intake.options.language,
            )
            self._queue_results(run)
        except Exception as error:
            problem = str(error) if isinstance(error, IdpsError) else type(error).__name__
            self._queues.finish_study(study, problem)
            self._monitor.event("scoring_failed", error, study=study.key)
            return
        self._queues.finish_study(study)
        self._tables.note_change()
        seconds = time.monotonic() - started
        self._monitor.scoring_time.observe(seconds)
        self._monitor.event(
            "scored",
            study=study.key,
            frames=len(run.frames),
            failed_files=len(run.failures),
            seconds=round(seconds, 2),
        )

    def _queue_results(self, run: Run) -> None:
        """Only received DICOM is answered: other images name no study to file a result under."""
        for lesion in run.lesions if self._intake.options.send_to else ():
            folders = [Path(e.file).parent for e in run.sources(lesion) if e.study]
            if own := [folder for folder in folders if folder.parent == self._intake.folder]:
                self._queues.add_send(run.real_id(lesion), own[0].name, run.result_label(lesion))

    def _follow_corrections(self) -> None:
        with suppress(FileNotFoundError):
            state = (self._out / CORRECTIONS_FILE).stat()
            if self._corrections != (state.st_mtime_ns, state.st_size):
                self._corrections = state.st_mtime_ns, state.st_size
                self._corrected_at = time.monotonic()
        if self._corrected_at is None or time.monotonic() - self._corrected_at < REVIEW_PAUSE_S:
            return
        self._corrected_at = time.monotonic()  # After an error, the next try waits as long.
        refresh(self._out, tables=False)
        corrected = FileIndex.load(self._out, ()).corrected
        now = {key: json.dumps([each.state, each.lesions]) for key, each in corrected.items()}
        before = self._queues.notes(_CORRECTED)
        if changed := now.items() ^ before.items():
            lesions = {lesion for _, text in changed for lesion in json.loads(text)[1]}
            self._queue_results(load_lesions(self._out, lesions))
            self._queues.change_notes(_CORRECTED, now.items() - before.items(), before.keys() - now)
            self._tables.note_change()
        self._corrected_at = None
