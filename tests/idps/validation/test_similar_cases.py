from dataclasses import replace

import idps
from idps.validation.similar_cases import similar_lesions


def test_the_nearest_past_lesions_are_never_the_patients_own(made_up, labels, tmp_path):
    run = made_up()
    model = idps.fit(run, labels, tmp_path / "model").model

    def near(lesion, **options):
        return similar_lesions(lesion, model, [tmp_path, run.out, run.out], **options)

    lesion = run.lesions[0]
    assert [past.pathology for past in near(lesion)] == ["SM2-3"] * 3
    others = {f"L{n:03}" for n in range(2, 40)}
    stranger = replace(lesion, lesion="new", frames=())
    assert (near(stranger)[0].lesion, near(stranger)[0].distance) == ("L000", 0)
    for own, ids in (
        (replace(lesion, lesion="new"), ()),
        (replace(lesion, frames=()), ()),
        (stranger, ["Name0"]),
    ):
        assert {past.lesion for past in near(own, count=99, patient_ids=ids)} == others
    assert similar_lesions(lesion, run.model, [run.out]) == []
