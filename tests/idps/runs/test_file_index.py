from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from idps.inputs import Source
from idps.runs.file_index import FileIndex

folders = st.lists(st.sampled_from(["a", "b"]), min_size=1, max_size=3)


@given(st.lists(folders, max_size=10))
def test_ids_stay_unique_and_stable_across_commands(commands):
    file_index, known = FileIndex(), {}
    for parts in commands:
        path = Path(Path.cwd().anchor, *parts, "1.jpg")
        file_index = file_index.updated(
            [path], [Source(path, parts[-1], path.parent)], "", by_file=False
        )
        ids = {entry.file: entry.lesion for entry in file_index.entries}
        assert len(set(ids.values())) == len(file_index.entries)
        assert known.items() <= ids.items()
        known = ids
