import zipfile

import numpy as np
import pytest

from idps.errors import InputError
from idps.inputs import (
    Recording,
    content_hash,
    exists,
    file_hash,
    find_sources,
    read_image,
    read_original,
)
from tests.clips import write_clip, write_dicom


def pack(path, members, method=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return path


@pytest.fixture(scope="module")
def jpeg(mucosa, encode):
    return encode(mucosa[:64, :64])


def lesions(*inputs, **options):
    return [(source.lesion, source.path.name) for source in find_sources(inputs, **options)]


def test_members_read_as_the_files_do(tmp_path, views, jpeg):
    files = write_clip(tmp_path / "b.mp4", views), write_dicom(tmp_path / "c", views)
    members = [("a.jpg", jpeg), *((file.name, file.read_bytes()) for file in files)]
    still, *recordings = find_sources([pack(tmp_path / "x.zip", members)])
    assert read_original(still.path) == jpeg
    assert file_hash(still.path) == content_hash(jpeg)
    assert exists(still.path) and not exists(still.path.with_name("gone.jpg"))
    assert [source.lesion for source in (still, *recordings)] == ["x", "b", "x"]
    for source, file in zip(recordings, files, strict=True):
        packed, plain = ([s.picture for s in Recording(p).shots()] for p in (source.path, file))
        assert np.array_equal(packed, plain)


@pytest.mark.parametrize("name", ["b.jpg", "more/b.jpg", "x/y/b.jpg", "../../b.jpg", "x\\b.jpg"])
def test_an_archive_beside_images_joins_their_lesion(tmp_path, jpeg, name):
    pack(tmp_path / "case/more.zip", [(name, jpeg), ("a.txt", "notes"), ("__MACOSX/._b.jpg", "x")])
    (tmp_path / "case/b.jpg").write_bytes(jpeg)
    assert lesions(tmp_path) == [("case", "b.jpg")] * 2
    assert len({lesion for lesion, _ in lesions(tmp_path, group_by="file")}) == 2


def test_otherwise_an_archive_is_a_folder(tmp_path, jpeg):
    pack(tmp_path / "1.zip", [("a.jpg", jpeg)])
    pack(tmp_path / "2.zip", [("2/a.jpg", jpeg)])
    cohort = pack(tmp_path / "all.zip", [("3/a.jpg", jpeg), ("4/a.jpg", jpeg)])
    assert [lesion for lesion, _ in lesions(tmp_path)] == ["1", "2", "all/3", "all/4"]
    assert [lesion for lesion, _ in lesions(cohort)] == ["3", "4"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "utf-8"])
@pytest.mark.parametrize("system", ["utf-8", "cp437", "cp932"])
def test_no_member_is_lost_to_its_name(tmp_path, jpeg, encoding, system, monkeypatch):
    monkeypatch.setattr("idps.inputs.zip_members._SYSTEM_ENCODING", system)
    name = "表層.jpg".encode(encoding)  # In Shift-JIS its second byte is a backslash.
    stand_in = "Q" * len(name)
    path = pack(tmp_path / "x.zip", [(stand_in, jpeg), (stand_in, jpeg + b"2"), ("a.jpg", jpeg)])
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name))
    sources = find_sources([path])
    assert {source.lesion for source in sources} == {"x"}
    assert sorted(read_original(source.path) for source in sources) == [jpeg, jpeg, jpeg + b"2"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "ZIP file is cut off"),
        ("changed", "ZIP file is cut off"),
        ("encrypted", "password"),
        ("bzip2", "not supported"),
        ("nested", "unpack"),
        ("bomb", "100 times"),
    ],
)
def test_what_cannot_be_read_fails_in_the_lesion(tmp_path, jpeg, fault, cause, monkeypatch):
    monkeypatch.setattr("idps.inputs.zip_members._FREE_BYTES", 0)
    path, member = tmp_path / "case/more.zip", ("b.jpg", jpeg)
    if fault == "nested":
        member = "inner.zip", pack(path, [member]).read_bytes()
    elif fault == "bomb":
        member = "b.bmp", bytes(10**6)
    pack(path, [member], zipfile.ZIP_BZIP2 if fault == "bzip2" else zipfile.ZIP_DEFLATED)
    content = bytearray(path.read_bytes())
    content[content.rindex(b"PK\1\2") + 8] |= fault == "encrypted"
    content[len(content) // 2] ^= fault == "changed"
    path.write_bytes(content[:-50] if fault == "cut" else content)
    (tmp_path / "case/a.jpg").write_bytes(jpeg)
    _, failed = find_sources([tmp_path])
    assert failed.lesion == "case"
    if failed.error:
        assert cause in failed.error
    else:
        with pytest.raises(InputError, match=cause):
            read_image(read_original(failed.path))


def test_a_stray_image_does_not_merge_one_zip_for_each_lesion(tmp_path, jpeg):
    for name in "ab":
        pack(tmp_path / f"in/{name}.zip", [("1.jpg", jpeg), ("2.jpg", jpeg)])
    (tmp_path / "in/stray.jpg").write_bytes(jpeg)
    found = sorted((s.lesion, bool(s.error)) for s in find_sources([tmp_path / "in"]))
    own = [("a", False)] * 2 + [("b", False)] * 2
    assert found == [*own, ("in", False), ("in", True), ("in", True)]
