import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import pytest
from typer.main import get_command

import idps
from idps.batch import demo
from idps.batch.cohort_tables import open_run
from idps.cli import main
from idps.cli.app import app
from idps.cli.terminal import how_to_use
from idps.core.bundle import Bundle
from idps.inputs import read_image
from idps.network.devices import has_nvidia_driver
from tests.clips import write_clip, write_dicom

WATCHED = """
import sys
from idps.cli import main
from idps.cli.app import app

def refuse(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        print("NETWORK", event)
        raise OSError("no network")

sys.addaudithook(refuse)
try:
    main()
finally:
    print("loaded:", *sorted({name.partition(".")[0] for name, m in sys.modules.items() if m}))
"""


def in_new_process(*arguments, **environment):
    """The exit status, the output, and the top-level modules that were imported."""
    done = subprocess.run(
        [sys.executable, "-c", WATCHED, *map(str, arguments)],
        capture_output=True,
        cwd=Path(idps.__file__).parent.parent,
        env=os.environ | environment,
        timeout=180,
    )
    output, _, loaded = done.stdout.decode("latin-1").partition("loaded:")
    return done.returncode, output + done.stderr.decode("latin-1"), set(loaded.split())


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    threads = cv2.getNumThreads()

    def call(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code, "".join(capsys.readouterr())

    yield call
    cv2.setNumThreads(threads)


def test_the_main_job_is_offline_and_without_torch_on_a_legacy_console(put_frame, tmp_path):
    put_frame("in/病例[bold]/1.jpg", 0)
    put_frame("in/病例[bold]/2.jpg", 1)
    put_frame("in/b/cut.jpg", cut_off=True)
    image = read_image(put_frame("seed.jpg", 2))
    write_dicom(tmp_path / "in/b/IM1", [image])
    write_clip(tmp_path / "in/clip.mp4", [image] * 10)
    arguments = ("score", tmp_path / "in", "-o", tmp_path / "out", "--workers", 2)
    arguments += ("--device", "cpu") * has_nvidia_driver()
    status, output, loaded = in_new_process(*arguments, PYTHONIOENCODING="cp1252")
    assert status == 1, output
    assert "NETWORK" not in output and "Traceback" not in output
    assert "openvino" in loaded and not loaded & {"torch", "openvino_telemetry"}
    assert "[bold]" in output and "cut.jpg: " in output and "research" in output
    assert len(list((tmp_path / "out/reports").iterdir())) == 3


def test_help_loads_nothing_heavy():
    status, output, loaded = in_new_process("--help")
    assert status == 0
    assert {"demo", "score", "measure", "train", "benchmark"} <= set(output.split())
    assert "..." not in output.partition("Commands:")[2]
    assert not loaded & {"numpy", "cv2", "numba", "openvino", "torch"}


@pytest.mark.parametrize("command", get_command(app).commands)
def test_help_names_the_value_of_an_option_and_not_its_python_type(run, command):
    status, output = run(f"{command} --help")
    assert status == 0
    assert not re.findall(r"--[\w-]+ <.*?>", output)


def test_version(run):
    assert run("--version") == (0, f"idps {idps.__version__}\n")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score a.jpg", "--out"),
        ("score missing -o out", "does not exist"),
        ("score a.jpg -o a.jpg", "is a file"),
        ("score a.jpg -o out --um-per-px 4300", "pixel size"),
        ("score a.jpg -o out --zoom nan", "zoom"),
        ("score a.jpg -o out --model nowhere", "model"),
        ("score a.jpg -o out --device tpu", "device"),
        ("score a.jpg -o out --precision f8", "precision"),
        ("measure a.jpg -o out --workers 0", "workers"),
    ],
)
def test_wrong_usage_is_one_message_and_writes_nothing(run, put_frame, tmp_path, command, cause):
    put_frame("a.jpg")
    status, output = run(command)
    assert status == 2 and cause in output
    assert not (tmp_path / "out").exists()


def test_a_folder_of_the_wrong_kind_is_called_what_it_is(run, put_frame, tmp_path):
    put_frame("pictures/1.jpg")
    put_frame("my lesions/1.jpg")
    (tmp_path / "truth.csv").write_text("lesion,depth\npictures,EP\n")
    Bundle.load().save(tmp_path / "model")
    model = set((tmp_path / "model").iterdir())
    assert run("score pictures -o results --no-reports")[0] == 0
    run("measure pictures -o measured")
    for command, cause in [
        ("score pictures -o out --model results", "holds results, not a model"),
        ("score pictures -o out --model model/bundle.json", "is a file"),
        ("score results -o out", "the results of idps score"),
        ("score my lesions -o out", '"my lesions", put its path in quotes'),
        ("score pictures -o model", "no patient's data"),
        ("evaluate results --labels truth.csv -o model", "no patient's data"),
        ("export results --to pdf -o model", "no patient's data"),
        ("score pictures -o measured", "results of idps measure"),
        ("export model --to pdf", "is a model"),
        ("export pictures --to pdf", "Run idps score"),
        ("export results/index.html --to pdf", "the run's own folder"),
        ("fit results --labels results/lesions.csv -o out", "own call"),
        ("evaluate results --labels results/lesions.xlsx -o out", "own call"),
        ("watch pictures", "is a folder"),
        ("watch pictures/1.jpg", "idps score"),
    ]:
        status, output = run(command)
        assert status == (4 if command == "score results -o out" else 2), command
        assert cause in output, command
    assert not (tmp_path / "out").exists() and set((tmp_path / "model").iterdir()) == model


def test_explain_names_the_extra_before_it_reads_the_picture(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    status, output = run("explain missing.jpg -o why")
    assert status == 2 and ".[torch]" in output


def test_train_finds_that_there_are_no_labels_before_it_loads_torch(put_frame, tmp_path):
    if not find_spec("torch"):
        pytest.skip("needs the torch extra")
    status, output, loaded = in_new_process(
        "train", put_frame("a/1.jpg").parent, "-o", tmp_path / "m"
    )
    assert status == 2 and "no labels" in output and "torch" not in loaded


def test_a_command_to_paste_quotes_a_path_with_spaces():
    assert how_to_use(Path("my model")).endswith('--model "my model"')
    assert how_to_use(Path("model")).endswith("--model model")


def test_ctrl_c_says_how_to_carry_on(run, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("idps.batch.score", interrupted)
    status, output = run("score . -o out")
    assert status == 130 and "same command" in output


@pytest.fixture
def small_demo(monkeypatch):
    monkeypatch.setattr(demo, "FRAME_SIZE", (640, 560))
    monkeypatch.setattr(demo, "LESIONS", {"simulated-B1": demo.LESIONS["simulated-B1"][:1]})


def test_the_demo_is_labelled_and_keeps_out_of_real_runs(run, small_demo, put_frame, tmp_path):
    status, output = run("demo")
    assert status == 0 and "are simulated" in output
    assert (tmp_path / "demo/reports/simulated-B1.html").exists()
    put_frame("real/1.jpg")
    assert "2 frames" in run("score real -o demo --no-reports")[1]
    assert "other images" in run("demo")[1]


def test_the_benchmark_scores_every_frame_afresh(run, small_demo):
    status, output = run("benchmark --frames 3 --workers 1")
    assert status == 0
    assert re.search(r"\d frames/s.*\n3 frames simulated.*\n.*1 worker.*\n.*median \d", output)


def test_scripts_get_json_and_a_status_for_each_cause(run, put_frame, tmp_path):
    put_frame("in/a/1.jpg")
    (tmp_path / "empty").mkdir()
    assert run("score in -o out --no-reports --um-per-px 8 --any-frame --quiet") == (0, "")
    status, output = run("score in -o out --no-reports --json")
    (lesion,) = json.loads(output)["lesions"]
    assert (status, lesion["lesion"], lesion["depth"]) == (0, "a", "EP-SM1")
    assert "0 frames analysed" in run("score -o out --no-reports --quiet --verbose")[1]
    assert idps.load_run("out").settings.um_per_px == 8
    assert "earlier tables" in run("score -o out --no-reports --default-settings")[1]
    assert idps.load_run("out").settings.um_per_px is None
    assert run("score empty -o out")[0] == 4
    with open_run(tmp_path / "out"):
        assert run("score in -o out")[0] == 3
