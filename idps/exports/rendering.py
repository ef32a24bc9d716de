"""One lesion in each format. Each format's library is loaded only if it is asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from idps.core import LesionResult
from idps.errors import InputError
from idps.exports.export_dir import Format
from idps.exports.identity import Identity
from idps.exports.lesion_summary import summarise
from idps.exports.versions import Issue
from idps.inputs.dicom import quietly


class Renderer:
    """Reads the lesion's pictures and sets its PDF at most once, for all the formats."""

    def __init__(self, lesion: LesionResult, name: str, identity: Identity | None) -> None:
        self.summary, self._identity = summarise(lesion, name), identity

    def files(
        self, kind: Format, parts: Sequence[str], issue: Issue | None
    ) -> Iterator[tuple[str, bytes]]:
        """The content of each of these parts.

        Raises:
            InputError: The format has UIDs, and could not be the same each time under them.
        """
        if not parts:
            return
        if kind == Format.GRAPHML:
            from idps.exports.graphml import render_graphml

            yield from ((part, render_graphml(self.summary, int(part))) for part in parts)
        elif kind == Format.PDF:
            yield "", self._pdf
        else:
            assert issue
            files = self._filed(kind, issue)
            yield from ((part, files[part]) for part in parts)

    @cached_property
    def _pdf(self) -> bytes:
        from idps.exports.pdf import render_pdf

        return render_pdf(self.summary)

    def _filed(self, kind: Format, issue: Issue) -> dict[str, bytes]:
        assert self._identity
        if not self.summary.pictured:
            raise InputError(
                "a frame has been moved or changed since it was scored. Put it back, or score "
                "the lesion again"
            )
        if kind == Format.FHIR:
            from idps.exports.fhir import render_fhir

            return {"": render_fhir(self.summary, self._identity.subject, issue, self._pdf)}
        from idps.exports.dicom import render_dicom
        from idps.exports.secondary_capture import render_capture

        picture = render_capture(self.summary)
        with quietly():  # pydicom would print a source's invalid ids, which must be repeated.
            return render_dicom(self.summary, self._identity, issue, pdf=self._pdf, picture=picture)
