"""Render one lesion in each format. A format's library is loaded only if it is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from idps.base import using_language
from idps.core import LesionResult
from idps.errors import InputError
from idps.exports.character_sets import plain
from idps.exports.export_dir import Format
from idps.exports.identity import Identity
from idps.exports.versions import Issue
from idps.reports import ReportContent, lesion_summary, report_content


class Renderer:
    """Reads the lesion's images and lays out its PDF at most once, for all the formats."""

    def __init__(
        self, lesion: LesionResult, identity: Identity | None = None, language: str = "en"
    ) -> None:
        """`language` is that of the PDF and the image. Text that programs read is in English."""
        self._lesion = replace(lesion, lesion=plain(lesion.shown_id), code=None)
        self._summary = lesion_summary(self._lesion)
        self._identity, self._language = identity, language

    @cached_property
    def report(self) -> ReportContent:
        with using_language(self._language):
            english = self._language == "en"
            return report_content(self._summary if english else lesion_summary(self._lesion))

    @cached_property
    def pdf(self) -> bytes:
        from idps.exports.pdf import render_pdf

        with using_language(self._language):
            return render_pdf(self.report)

    def files(
        self, kind: Format, parts: Sequence[str], issue: Issue | None = None
    ) -> Iterator[tuple[str, bytes]]:
        """Yield each of these parts with its content.

        Raises:
            InputError: The format has UIDs, and could not be the same each time under them.
        """
        if kind == Format.GRAPHML:
            from idps.exports.graphml import render_graphml

            yield from ((part, render_graphml(self._summary, int(part))) for part in parts)
        else:
            files = self._for_record(kind, issue) if issue else {"": self.pdf}
            yield from ((part, files[part]) for part in parts)

    def _for_record(self, kind: Format, issue: Issue) -> dict[str, bytes]:
        assert self._identity
        if not self.report.has_all_images:
            raise InputError(
                "a frame has been moved or changed since it was scored. Put it back, or score "
                "the lesion again"
            )
        if kind == Format.FHIR:
            from idps.exports.fhir import render_fhir

            return {"": render_fhir(self._summary, self._identity.subject, issue, self.pdf)}
        from idps.exports.dicom import render_dicom
        from idps.exports.fonts import drawable_language
        from idps.exports.secondary_capture import render_capture
        from idps.inputs.dicom import without_pydicom_warnings

        language = drawable_language(self._language)
        with using_language(language):
            same = language == self._language
            image = render_capture(self.report if same else report_content(self._summary))
        with (
            without_pydicom_warnings()
        ):  # pydicom would print a source's invalid ids, which must be repeated.
            return render_dicom(self._summary, self._identity, issue, pdf=self.pdf, image=image)
