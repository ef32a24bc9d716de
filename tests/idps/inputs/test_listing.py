import os
import zipfile

import pytest
from pydicom.fileset import FileSet

from idps.errors import InputError
from idps.inputs import files_below, find_sources, read_image
from tests.clips import dicom_of


def names(*inputs, **options):
    return [source.path.name for source in find_sources(inputs, **options)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("IM2", b""),
        ("IM2", bytes(5000)),
        ("1.2.840.5", bytes(128) + b"DI"),
        ("b.xyz", bytes(range(255, 0, -1))),
        ("b.jpg.crdownload", b""),
        ("more.7z", b"7z\xbc\xaf'\x1c"),
        ("IM2", bytes(999) + b"\xff\xd8\xff\xe0\0\x10JFIF" * 9),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unknown_file_fails_in_its_lesion(tmp_path, mucosa, encode, name, content):
    sides = ("README", "notes.txt", "exam.xml", "voice.wav", "viewer.exe", "desktop.ini")
    for side in (*sides, "notes.txt~", "cases.csv.bak", "cases.sav", "0.jpg_Zone.Identifier"):
        (tmp_path / side).write_bytes(b"text")
    (tmp_path / "0.jpg").write_bytes(encode(mucosa[:9, :9]))
    (tmp_path / name).write_bytes(content)
    image, other = find_sources([tmp_path])
    assert (other.path.name, other.lesion) == (name, image.lesion)
    with pytest.raises(InputError):
        read_image(other.path)
    assert names(tmp_path, other_files=False) == ["0.jpg"]


def test_without_images_only_what_may_be_one_is_listed(tmp_path):
    for name in ("IM1", "a.rar", "viewer.pak", "protocol.pdf"):
        (tmp_path / name).touch()
    assert names(tmp_path) == ["a.rar", "IM1"]


@pytest.mark.parametrize(("side", "listed"), [(400, ["b.docx", "b.pdf"]), (60, [])])
def test_a_document_fails_if_it_holds_more_than_a_logo(tmp_path, mucosa, encode, side, listed):
    (tmp_path / "a.jpg").write_bytes(encode(mucosa[:9, :9]))
    (tmp_path / "b.pdf").write_bytes(encode(mucosa[:side, :side], "PDF"))
    with zipfile.ZipFile(tmp_path / "b.docx", "w") as document:
        document.writestr("docProps/thumbnail.jpeg", encode(mucosa))
        document.writestr("word/media/image1.jpeg", encode(mucosa[:side, :side]))
    assert names(tmp_path) == ["a.jpg", *listed]
    for name in listed:
        with pytest.raises(InputError, match="PDF or Office"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("lower_case", [False, True])
def test_a_dicomdir_is_followed_and_a_missing_file_fails(tmp_path, mucosa, lower_case):
    disc, root = FileSet(), tmp_path / "disc"
    tags = {"StudyDate": "20240101", "StudyTime": "09", "StudyID": "1", "SeriesInstanceUID": "1.2"}
    for number in (1, 2):
        disc.add(dicom_of([mucosa[:8, :8]], SeriesNumber=1, InstanceNumber=number, **tags))
    disc.write(root)
    if lower_case:  # as Linux shows a disc
        for path in sorted(root.rglob("*"), reverse=True):
            path.rename(path.with_name(path.name.lower()))
    index, *_, series, first, second = sorted(root.rglob("*"))
    inputs = root, index, series
    for given in inputs:
        assert [(s.path, s.error) for s in find_sources([given])] == [(first, None), (second, None)]
    second.unlink()
    with zipfile.ZipFile(tmp_path / "disc.zip", "w") as archive:
        for path in (index, first):
            archive.write(path, path.relative_to(root))
    for given in (*inputs, tmp_path / "disc.zip"):
        present, missing = find_sources([given])
        assert missing.lesion == present.lesion
        assert "DICOMDIR lists" in missing.error


@pytest.mark.skipif(os.name == "nt", reason="the path would be too long")
def test_folders_that_are_nested_too_deep_fail(tmp_path):
    tmp_path.joinpath(*"a" * 105).mkdir(parents=True)
    [source] = find_sources([tmp_path])
    assert "nested over 100" in source.error
    tmp_path.joinpath(*"a" * 105, "far").touch()
    tmp_path.joinpath(*"a" * 5, "near").touch()
    assert [path.name for path in files_below(tmp_path)] == ["near"]
