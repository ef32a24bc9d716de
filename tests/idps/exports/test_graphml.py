from xml.etree import ElementTree

import networkx as nx
import pandas as pd
import pytest

import idps
from idps.batch import refresh
from idps.corrections import Action, Edit, Shape


def check_against_the_table(out, path, file):
    graph = nx.read_graphml(path, force_multigraph=True)
    keys = [key.get("id") for key in ElementTree.parse(path).iterfind("{*}key")]
    assert len(set(keys)) == len(keys) > 10
    table = pd.read_csv(out / "vessels.csv")
    table = table[table.file == str(file)].reset_index()
    assert nx.number_connected_components(graph) == len(table) > 10
    for nodes in nx.connected_components(graph):
        edges = pd.DataFrame([edge for *_, edge in graph.edges(nodes, data=True)])
        (vessel,) = set(edges.vessel)
        row, weights = table.loc[vessel], edges.length_px + 1e-9
        assert edges.length_px.sum() == pytest.approx(row.length_px, abs=0.02)
        assert edges.diameter_px @ weights / weights.sum() == pytest.approx(
            row.diameter_px, abs=0.01
        )
        assert len(edges) - len(nodes) + 1 == row.loops
        assert set(edges.vessel_jes_type) == {row.jes_type}
        assert set(edges.vessel_cut) == {bool(row.cut)}
    return graph


def test_a_graph_agrees_with_the_table_and_lies_on_the_source_s_vessels(hospital):
    file = hospital.jpeg("a/1.jpg")
    (frame,) = hospital.score(analyzer=idps.Analyzer(um_per_px=6)).frames
    (path,) = hospital.export("graphml").files
    graph = check_against_the_table(hospital.out, path, file)
    edges = [edge for *_, edge in graph.edges(data=True)]
    assert all(e["length_um"] == pytest.approx(6 * e["length_px"], abs=0.01) for e in edges)
    mask, on_its_type = frame.evidence.mask(), []
    for edge in edges:
        points = [point.split(",") for point in edge["centreline"].split()]
        for x, y in points[1:-1]:
            label = idps.Label(mask[round(float(y)), round(float(x))])
            on_its_type.append(label.name == edge.get("jes_type"))
    assert sum(on_its_type) > 0.95 * len(on_its_type) > 100
    assert graph.graph["fitted_on"] == frame.model.fitted_on
    assert "research only" in graph.graph["notice"]
    assert "1.jpg" not in path.read_text(encoding="utf-8")


def test_a_corrected_graph_agrees_with_the_corrected_table(hospital):
    file = hospital.jpeg("a/1.jpg", 0)
    (frame,) = hospital.score().frames
    stroke = Edit(Action.PAINT, Shape((((150, 200), (450, 330)),), radius=7), "B3")
    hospital.correct(frame, add=(stroke, Edit(Action.ERASE, Shape((((300, 90), (300, 450)),), 9))))
    refresh(hospital.out)
    (path,) = hospital.export("graphml").files
    graph = check_against_the_table(hospital.out, path, file)
    assert "B3" in {kind for *_, kind in graph.edges(data="jes_type")}
    assert "Before, the model said" in graph.graph["lesion_corrections"]


def test_real_screens_agree_with_the_table(data, tmp_path):
    files = [path for n in ("01", "21", "25") for path in (data / "ipcl/frames").glob(f"*{n}.jpg")]
    run = idps.score(files, tmp_path, reports=False)
    paths = idps.export(run, "graphml").files
    assert len(paths) == 3
    for path, frame in zip(paths, run.frames, strict=True):
        check_against_the_table(tmp_path, path, frame.path)
        assert "length_um" not in path.read_text(encoding="utf-8")
