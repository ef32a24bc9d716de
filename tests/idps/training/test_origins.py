import pytest

from idps.training.origins import Origin, infer_patients


def origins(names):
    return [Origin(name=f"{n}.jpg", folder=n.rpartition("/")[0]) for n in names.split()]


@pytest.mark.parametrize(
    ("names", "ids", "basis"),
    [
        ("Image_01L Image_01R Image_02L", "01 01 02", "file names"),
        ("CV1500_p7_1 CV1500_p7_2 CV1500_p8_1", "p7 p7 p8", "file names"),
        ("smith-left smith-right jones-left", "smith smith jones", "file names"),
        ("train/a_1 test/a_2 train/b_1", "a a b", "file names"),
        ("B1_p7_1 B2_p7_2 B1_p8_1", "p7 p7 p8", "file names"),
        ("typeB1/p7_1 typeB2/p7_2 typeB1/p8_1", "p7 p7 p8", "file names"),
        ("train_images/p7_1 val_images/p7_2 val_images/p8_1", "p7 p7 p8", "file names"),
        ("all/p1/l1/1 all/p1/l2/1 all/p2/l1/1", "p1 p1 p2", "folders"),
        ("train/p1/1 val/p1/2 train/p2/1", "p1 p1 p2", "folders"),
        ("EP-SM1/p1/1 SM2-3/p1/1 SM2-3/p2/1", "p1 p1 p2", "folders"),
        ("neoplastic/p1/1 non-neoplastic/p1/1 neoplastic/p2/1", "p1 p1 p2", "folders"),
        ("labelled/antrum/p1/1 unlabelled/body/p1/1 labelled/body/p2/1", "p1 p1 p2", "folders"),
        ("P07_1/1 P07_2/1 P08_1/1", "P07 P07 P08", "folders"),
        ("case-1/1 case-1/2 case-2/1", "case-1 case-1 case-2", "folders"),
        ("A/1 A/2 B/1", "A A B", "folders"),
        ("2024-01-05/1 2024-02-06/1 2025-01-05/1", "2024-01-05 2024-02-06 2025-01-05", "folders"),
        ("may/patient7/1 june/Patient_7/1 may/patient8/1", "7 7 8", "their numbers in the paths"),
        ("patient7/1 patient7/2 patient8/1", "patient7 patient7 patient8", "folders"),
        ("0001 0002 0003", "0001 0002 0003", None),
        ("B1/1 B2/1 B2/2", "1 1 2", None),
        ("IMG_1 IMG_1(2) IMG_2 IMG_3 IMG_4", "1 1 2 3 4", None),
    ],
)
def test_patients_are_inferred_and_it_says_from_what(names, ids, basis):
    patients = infer_patients(origins(names))
    assert (patients.ids, patients.basis) == (ids.split(), basis)


def test_unlabelled_frames_show_that_two_lesions_are_of_one_patient():
    assert infer_patients(origins("p1/l1/1 p1/l2/1"), origins("p2/l1/1")).ids == ["p1", "p1"]
