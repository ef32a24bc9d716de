from classifiers import RejectionReason


def test_each_code_is_its_name_and_has_its_own_message():
    assert all(reason.value == reason.name.lower() for reason in RejectionReason)
    assert len({reason.message for reason in RejectionReason}) == len(RejectionReason)


def test_an_unknown_code_is_missing_evidence():
    assert RejectionReason.of("dark") is RejectionReason.DARK
    for code in ("from_a_later_release", "too dark", None):
        assert RejectionReason.of(code) is RejectionReason.UNKNOWN
    assert RejectionReason.UNKNOWN.is_missing_evidence


def test_what_is_not_missing_evidence():
    assert {reason for reason in RejectionReason if not reason.is_missing_evidence} == {
        *("not_narrow_band", "no_ipcls", "only_type_a", "not_white_light", "no_lesion", "left_out")
    }
