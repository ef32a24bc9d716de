"""Users' CSV and xlsx sheets, as people keep them."""

from idps.sheets.headers import CENTRE, FILE, LESION, PATIENT, simplified
from idps.sheets.reading import read_sheet
from idps.sheets.rows import Row, Sheet

__all__ = ["CENTRE", "FILE", "LESION", "PATIENT", "Row", "Sheet", "read_sheet", "simplified"]
