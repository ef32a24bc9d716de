import pytest

from idps.cli import main
from idps.simulator import Scene, simulate
from tests.clips import examination, write_clip


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    image = simulate(0, Scene(worst="B1", artefacts=0.1), size=(620, 540)).picture
    frames = examination([image], live_frames=4, frozen_frames=8)
    return write_clip(tmp_path_factory.mktemp("watch") / "clip.mp4", frames)


@pytest.fixture
def run(capsys, monkeypatch):
    monkeypatch.setattr("idps.cli.watch.prepare_to_score", lambda: None)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["watch", *map(str, arguments)])
        return ended.value.code, "".join(capsys.readouterr())

    return run


def test_it_writes_a_video_without_a_page_and_says_what_the_calls_rest_on(run, clip, tmp_path):
    status, said = run(clip, "-o", tmp_path / "out.mp4")
    assert status == 0
    assert "Freeze 1 · 0:00  Shallow invasion likely" in said
    assert "not on patients" in said
    assert "http" not in said
    assert (tmp_path / "out.mp4").stat().st_size


def test_without_a_video_it_gives_the_page_s_address(run, clip, monkeypatch):
    monkeypatch.setattr("idps.live.display_state.SHOWN_S", 0.1)
    status, said = run(clip, "--no-browser")
    assert status == 0
    assert said.startswith("Open http://127.0.0.1:")


def test_exit_statuses(run, clip, tmp_path):
    (tmp_path / "notes.mp4").write_text("no video")
    assert run(tmp_path / "notes.mp4", "-o", tmp_path / "out.mp4")[0] == 1
    assert run(tmp_path / "missing.mp4")[0] == 2
    assert run(clip, "-o", clip)[0] == 2
    assert run(clip, "--source-option", "framerate")[0] == 2
    assert run(clip, "--zoom", "100")[0] == 2
