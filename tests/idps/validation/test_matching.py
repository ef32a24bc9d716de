import pytest

from idps.validation.matching import LOST_ZEROS, NO_LESION, SEVERAL, Lesion, RowIdentifiers, match


def matched(rows, lesions):
    """Rows are "lesion@patient", and so are lesions."""
    identities = [RowIdentifiers(0, *row.partition("@")[::2], "") for row in rows]
    parts = [lesion.partition("@")[::2] for lesion in lesions]
    known = [Lesion(id=a, real_id=a, shown_id=a, patient=b and f"code-{b}") for a, b in parts]
    found = match(identities, known, lambda patient: f"code-{patient}")
    return [one if isinstance(one, str) else one.id for one in found]


@pytest.mark.parametrize(
    ("rows", "lesions", "expected"),
    [
        (["007", "07", "7"], ["7", "07", "007"], ["007", "07", "7"]),
        (["7", "8"], ["007"], [LOST_ZEROS, NO_LESION]),
        (["55102.0", "2.0", "3.10"], ["55102", "2", "2.0", "3.1"], ["55102", "2.0", NO_LESION]),
        (["A", "a"], ["a"], [NO_LESION, "a"]),
        (["Ｐ１", "x\\p2", "p3"], ["p1", "x/p2", "y/p3.mp4"], ["p1", "x/p2", "y/p3.mp4"]),
        (["1"], ["a/1", "b/1"], [SEVERAL]),
        (["1@a", "1@b"], ["a/1", "b/1"], ["a/1", "b/1"]),
        (["@p", "@q", "@r"], ["x@p", "y@q", "z@q"], ["x", SEVERAL, NO_LESION]),
        (["@p", "@q"], ["p/first", "q"], ["p/first", "q"]),
        (["1@p", "1@q", "2@q"], ["x@p", "y@q"], ["x", NO_LESION, NO_LESION]),
        (["x@p", "z@q"], ["x@p", "y@q"], ["x", NO_LESION]),
        (["1@p", "1@q"], ["p/1", "r/other"], ["p/1", NO_LESION]),
        (["1@p", "1@q", "3@q"], ["p/1", "q/1", "r/3"], ["p/1", "q/1", NO_LESION]),
        (["1@p", "2@p", "1@q"], ["p/1", "p/2", "q"], ["p/1", "p/2", "q"]),
        (["1@p", "1@q"], ["p/1", "q/2"], ["p/1", NO_LESION]),
    ],
)
def test_rows_meet_their_lesions(rows, lesions, expected):
    assert matched(rows, lesions) == expected
