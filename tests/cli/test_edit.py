import csv
import gzip
import io
import random
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import arff as liac
import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat, savemat
from scipy.sparse import csr_array

from mlx._learn.base.arrays import dense
from mlx.datasets import load
from mlx.datasets.formats.arff.writer import write_arff

KNN = "--method", "knn", "--set", "k=2"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_rows(path, rows, encoding="utf-8", delimiter=","):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def review(mlx):
    """List the suspects, decide by row number (None removes, text relabels), and apply that."""

    def apply(source, output, decisions, *options, **saving):
        made = mlx("edit", source, "--suspects", "s.csv", "--force", *KNN, *options)
        assert made.exit_code == 0, made.stderr
        rows = read_rows("s.csv")
        for row in rows:
            if (number := int(row["row"])) in decisions:
                labels = decisions[number]
                row["decision"] = "Remove " if labels is None else "relabel"
                row["suggested"] = labels
        random.Random(0).shuffle(rows)
        save_rows("s.csv", rows, **saving)
        return mlx("edit", source, "--apply", "s.csv", "-o", output, *options)

    return apply


@pytest.fixture
def line():
    """Forty points on a line, low and then high, with the sixth wrongly high."""
    rows = [f"r{n},{n}.50,{'high' if n >= 20 or n == 5 else 'low'}\n" for n in range(40)]
    Path("line.csv").write_text("Points\nid,x,class\n" + "".join(rows))
    return "line.csv", "--drop", "id"


def test_the_wrong_row_is_found_listed_and_removed(mlx, line):
    result = mlx("edit", *line, "-o", "out.csv", "--suspects", "s.csv")
    assert Path("out.csv").read_text() == Path("line.csv").read_text().replace("r5,5.50,high\n", "")
    rows = read_rows("s.csv")
    top = [rows[0][key] for key in ("row", "line", "id", "given", "suggested", "proposal")]
    assert top == ["6", "8", "r5", "high", "low", "remove"]
    assert "row 5 (low)" in rows[0]["nearest"]
    suspicion = [float(row["suspicion"]) for row in rows]
    assert (len(rows), suspicion) == (40, sorted(suspicion, reverse=True))
    assert ["high", "21", "20"] in [text.split() for text in result.stdout.splitlines()]
    assert "flatters" in result.stdout


def test_the_editor_can_relabel(mlx, line):
    mlx("edit", *line, "-o", "out.csv", "--set", "action=relabel")
    corrected = Path("line.csv").read_text().replace("r5,5.50,high", "r5,5.50,low")
    assert Path("out.csv").read_text() == corrected


def test_free_text_is_evidence(mlx):
    rows = [f"{['card refund bill', 'login reset error'][n % 2]} w{n},{'ab'[n % 2]}" for n in range(40)]  # fmt: skip # noqa: E501
    rows[6] = "card refund bill,b"
    Path("d.csv").write_text("\n".join(["body,t", *rows]))
    mlx("edit", "d.csv", "--tags", "t", "--text", "body", "--suspects", "s.csv")
    top = read_rows("s.csv")[0]
    assert (top["row"], top["body"], top["given"]) == ("7", "card refund bill", "b")


@pytest.mark.parametrize("sparse", [False, True])
def test_an_edited_arff_is_the_kept_rows_for_another_reader_too(mlx, sparse):
    data = load("synthetic-gardens").take(np.arange(100))
    write_arff(replace(data, X=csr_array(data.X)) if sparse else data, "d.arff.xz")
    mlx("edit", "d.arff.xz", "-o", "out.arff", "--suspects", "s.csv", *KNN, "--set", "remove=0.2")
    kept = sorted(int(row["row"]) - 1 for row in read_rows("s.csv") if row["proposal"] == "keep")
    theirs = liac.loads(Path("out.arff").read_text(), encode_nominal=True)["data"]
    assert len(kept) == 80
    assert_array_equal(theirs, np.hstack([data.X, data.Y])[kept])
    assert Path("out.xml").read_bytes() == Path("d.xml").read_bytes()


def test_arff_keeps_every_other_byte_and_its_test_rows(review):
    head = (
        "% café\r\n@relation 'r: -C -2 -split-number {}'\r\n@attribute x numeric\r\n"
        "@attribute p {{0,1}}\r\n@attribute q {{1,0}}\r\n@data\r\n"
    )
    rows = "1.50, '1' ,0 % one\r\n2,0,1\r\n% between\r\n{0 3.0,1 1},{2}\r\n{0 4}\r\n5,1,1"
    Path("d.arff").write_bytes((head.format(4) + rows).encode("cp1252"))
    review("d.arff", "out.arff.gz", {1: "q", 2: None, 3: "", 4: "p;q"})
    rows = "1.50, 0 ,1 % one\r\n% between\r\n{0 3.0,2 0},{2}\r\n{0 4,1 1}\r\n5,1,1"
    written = gzip.decompress(Path("out.arff.gz").read_bytes())
    assert written == (head.format(3) + rows).encode("cp1252")
    assert (len(read_rows("s.csv")), load("out.arff.gz").label_source) == (4, "out.xml")


@pytest.mark.parametrize("saving", [{"encoding": "utf-8-sig"}, {"encoding": "cp1252"}])
@pytest.mark.parametrize("delimiter", ";\t")
def test_decisions_survive_a_spreadsheet(review, saving, delimiter):
    head = 'Title;;;\r\nnote;x;é;=q\r\n"two\nlines; ""q""";'
    before = head + '1,50;Yes;no\r\n"gone\ntoo";2;No;yes\r\n\r\n;3;Yes;yes\r\nz;4;No;no'
    Path("d.csv").write_bytes(before.encode("utf-16"))
    options = "--labels", "last:2", "--drop", "note"
    review("d.csv", "out.csv", {1: "'=q", 2: None, 4: "É"}, *options, delimiter=delimiter, **saving)
    after = head + "1,50;No;yes\r\n\r\n;3;Yes;yes\r\nz;4;Yes;no"
    assert Path("out.csv").read_bytes() == after.encode("utf-16")


def test_relabelling_keeps_rare_tags(review):
    Path("d.csv").write_text('x,t\n1,"rare, a"\n2,a\n3,b\n4,b\n5,\n')
    review("d.csv", "out.csv", {1: "b", 2: "", 5: "a;b"}, "--tags", "t", "--min-label-count", "2")
    assert Path("out.csv").read_text() == 'x,t\n1,"rare, b"\n2,\n3,b\n4,b\n5,"a, b"\n'


def test_a_workbook_keeps_its_values_types_and_other_sheets(review):
    day, third = datetime(2020, 1, 2, 3), 0.1 + 0.2
    book = openpyxl.Workbook()
    book.active.append(["Title"])
    book.active.append(["id", "x", "day", "p", "q"])
    for n in range(1, 7):
        book.active.append([f"00{n}", n, day, True, 0])
    book.active["B8"].value, book.active["B8"].data_type = repr(third), "n"
    book.create_sheet("notes").append(["kept"])
    book.save("d.xlsx")
    review("d.xlsx", "out.xlsx", {1: None, 3: None, 4: None, 5: "q"}, "--labels", "p,q")
    out = openpyxl.load_workbook("out.xlsx")
    assert repr(list(out.active.values)[2:]) == repr(
        [("002", 2, day, True, 0), ("005", 5, day, False, 1), ("006", third, day, True, 0)]
    )
    assert (out.active["A1"].value, out["notes"]["A1"].value) == ("Title", "kept")


def test_a_matlab_file_keeps_its_layout(review):
    X, T = np.arange(15.0).reshape(5, 3), np.array([[1.0, -1, 1, -1, 1], [-1, 1, 1, 1, -1]])
    test = {"test_data": X[:4], "test_target": T[:, :4]}
    savemat("d.mat", {"train_data": csr_array(X), "train_target": T, **test, "by": "Ann"})
    review("d.mat", "out.mat", {1: "label2", 3: None})
    out = loadmat("out.mat")
    assert out["by"] == "Ann"
    assert_array_equal(out["train_data"].toarray(), X[[0, 1, 3, 4]])
    assert out["train_target"].tolist() == [[-1, -1, -1, 1], [1, 1, 1, -1]]
    for name, matrix in test.items():
        assert_array_equal(out[name], matrix)


@pytest.mark.parametrize("name", ["synthetic-tic-tac-toe", "spect"])
def test_catalogue_names(review, request, name):
    if name == "spect":
        folder = request.getfixturevalue("benchmark_data")
        assert len(list(folder.glob("symbolic/spect-*.arff"))) == 2
    data = load(name)
    review(name, "out.arff", {2: None, len(data): None})
    out = load("out.arff", target=data.label_columns[0])
    assert_array_equal(dense(out.X), np.delete(data.X, [1, len(data) - 1], axis=0))


def test_a_reviewed_file_may_be_a_workbook_and_hold_only_some_rows(mlx, line):
    mlx("edit", *line, "--suspects", "s.csv", *KNN)
    [row] = [row for row in read_rows("s.csv") if row["id"] == "r0"]
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(list(row))
    book.active.append(list((row | {"row": 1, "decision": "remove"}).values()))
    book.save(out)
    Path("s.xlsx").write_bytes(out.getvalue())
    mlx("edit", "line.csv", "--apply", "s.xlsx", "-o", "out.csv")
    assert Path("out.csv").read_text() == Path("line.csv").read_text().replace("r0,0.50,low\n", "")


@pytest.mark.parametrize(
    ("change", "mention"),
    [
        ({"decision": "remvoe"}, "Did you mean 'remove'"),
        ({"decision": "relabel", "suggested": "lwo"}, "no label 'lwo'"),
        ({"decision": "relabel", "given": "low"}, "under suggested"),
        ({"decision": "remove", "row": "7"}, "row or check cell"),
    ],
)
def test_a_wrong_decision_is_named(mlx, line, change, mention):
    mlx("edit", *line, "--suspects", "s.csv", *KNN)
    rows = sorted(read_rows("s.csv"), key=lambda row: row["id"] != "r5")
    save_rows("s.csv", [rows[0] | change, *rows[1:]])
    result = mlx("edit", *line, "--apply", "s.csv", "-o", "out.csv")
    assert (result.exit_code, Path("out.csv").exists()) == (2, False)
    assert "s.csv, line 2" in result.stderr
    assert mention in result.stderr


def test_suspects_of_other_data_are_refused(mlx, line):
    mlx("edit", *line, "--suspects", "s.csv", *KNN)
    Path("other.csv").write_text(Path("line.csv").read_text().replace("39.50", "39.75"))
    assert "other data" in mlx("edit", "other.csv", "--apply", "s.csv", "-o", "out.csv").stderr
    assert "not a suspects" in mlx("edit", *line, "--apply", "other.csv", "-o", "out.csv").stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "mention"),
    [
        (["-o", "line.csv", "--force"], "is an input"),
        (["-o", "link.csv", "--force"], "is an input"),
        (["--suspects", "line.csv", "--force"], "is an input"),
        (["-o", "old.csv"], "--force"),
        (["-o", "new.csv", "--suspects", "old.csv"], "--force"),
        (["-o", "new.csv", "--suspects", "new.csv"], "two different files"),
        (["-o", "new.csv", "--suspects", "old.csv/s.csv"], "Cannot write"),
        (["-o", "new.arff"], "should end in .csv"),
        (["-o", "new.csv", "--set", "remove"], "KEY=VALUE"),
        (["-o", "new.csv", "--set", "remvoe=0.1"], "Did you mean 'remove'"),
        (["--apply", "old.csv"], "needs -o"),
    ],
)
def test_no_file_is_harmed(mlx, line, arguments, mention):
    Path("old.csv").write_text("mine")
    Path("link.csv").hardlink_to("line.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = mlx("edit", *line, *arguments)
    assert (result.exit_code, mention in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_it_removes_only_probable_errors_and_gives_no_share_without_drawn_rows(mlx):
    result = mlx("edit", "synthetic-gardens", "--suspects", "s.csv")
    removed = [float(r["probability"]) for r in read_rows("s.csv") if r["proposal"] == "remove"]
    assert min(removed) > 0.5
    assert f"would remove {len(removed)} of" in result.stdout
    assert "Only rows that are drawn at random" in result.stdout
    assert "% of the rows" not in result.stdout


def test_it_says_when_a_rare_label_protects_a_wrong_row(mlx):
    rows = [{"x": x, "class": "low" if x < 60 else "high"} for x in range(120)]
    rows[10]["class"], rows[100]["class"] = "lwo", "low"
    save_rows("d.csv", rows)
    result = mlx("edit", "d.csv", "--suspects", "s.csv")
    proposals = {r["given"]: r["proposal"] for r in read_rows("s.csv")[:2]}
    assert proposals == {"lwo": "keep", "low": "remove"}
    assert "leaves 1 row that is probably wrong" in result.stdout


def test_suspects_are_worded_for_a_person(mlx):
    topics = [("card refund bill", "0"), ("login reset error", "1;2")]
    rows = [[f"{topics[n % 2][0]} w{n}", topics[n % 2][1], topics[n % 2][1]] for n in range(60)]
    rows[6][:2] = "card\nrefund bill \x1b", "0;2"
    save_rows("d.csv", [dict(zip(("body", "t", "checked"), row, strict=True)) for row in rows])
    Path("names.txt").write_text("money\naccount\nbug\n")
    options = "--tags", "t", "--text", "body", "--label-names", "names.txt", "--gold", "checked"
    result = mlx("edit", "d.csv", *options, "--suspects", "s.csv")
    listed = read_rows("s.csv")
    assert (listed[0]["row"], listed[0]["doubt"]) == ("7", "bug is surplus")
    assert "(money) card refund bill w" in listed[0]["nearest"]
    assert not any(row["doubt"] for row in listed[1:])
    assert "card refund bill \\x1b" in result.stdout
    assert "1.7% of the rows are wrong: 1 of the 3 most suspect" in result.stdout


@pytest.mark.parametrize("method", ["mlenn", "mltl"])
def test_the_rival_editors_list_suspects(mlx, line, method):
    mlx("edit", *line, "--suspects", "s.csv", "--method", method)
    [wrong] = [row for row in read_rows("s.csv") if row["id"] == "r5"]
    assert (wrong["proposal"], wrong["doubt"]) == ("remove", "high is surplus, low is missing")


@pytest.fixture
def scores():
    """A model's probabilities for data with a useless feature, whose eighth row is wrong."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=90)
    given = np.where(np.arange(90) == 7, (truth + 1) % 3, truth)
    rows = [{"id": f"r{n}", "x": rng.random(), "class": "abc"[c]} for n, c in enumerate(given)]
    save_rows("d.csv", rows)
    return pd.DataFrame(0.05 + 0.85 * np.eye(3)[truth], columns=list("abc"))


def with_ids(scores):
    return scores.assign(id=[f"r{n}" for n in range(90)])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("p.csv", lambda s, path: s[["c", "a", "b"]].to_csv(path)),
        ("p.csv", lambda s, path: s.to_csv(path, sep=";", decimal=",", index=False)),
        ("p.csv", lambda s, path: s.to_csv(path, header=False, index=False)),
        ("p.csv", lambda s, path: pd.DataFrame(s.to_numpy()).to_csv(path)),
        ("p.csv", lambda s, path: pd.DataFrame(s.to_numpy()).to_csv(path, index=False)),
        ("p.csv", lambda s, path: with_ids(s)[::-1].rename(columns=str.upper).to_csv(path)),
        (
            "p.csv",
            lambda s, path: s.add_prefix("score_").assign(row=s.index + 1)[::-1].to_csv(path),
        ),
        ("p.txt", lambda s, path: np.savetxt(path, s)),
        ("p.xlsx", lambda s, path: s.to_excel(path, index=False)),
        ("p.npy", lambda s, path: np.save(path, s)),
    ],
)
def test_own_scores_as_people_save_them(mlx, scores, name, save):
    save(scores, name)
    result = mlx("edit", "d.csv", "--drop", "id", "--scores", name, "--suspects", "s.csv")
    assert result.exit_code == 0, result.stderr
    assert [row["id"] for row in read_rows("s.csv") if row["proposal"] == "remove"] == ["r7"]


@pytest.mark.parametrize(
    ("spoil", "mention"),
    [
        (lambda s: s[:-1], "has 89 rows, but d has 90"),
        (lambda s: with_ids(s)[:-1], "no scores for id"),
        (lambda s: with_ids(s).replace("r1", "r0"), "line 3: id 'r0' is there twice"),
        (lambda s: s.drop(columns="b"), "lacks"),
        (lambda s: s.assign(b=s.b.where(s.index != 3, 7)), "line 5: the score of 'b' is 7"),
        (lambda s: s.assign(b=s.b.where(s.index != 3)), "line 5: the score of 'b' is missing"),
        (lambda s: s.assign(b="x"), "only numbers"),
        (lambda s: pd.DataFrame(s[["b", "a", "c"]].to_numpy()), "in another order"),
        (lambda s: s.sample(frac=1, random_state=0), "hardly follow the labels"),
    ],
)
def test_scores_that_do_not_fit_are_named(mlx, scores, spoil, mention):
    spoil(scores).to_csv("p.csv", index=False)
    assert mention in mlx("edit", "d.csv", "--drop", "id", "--scores", "p.csv").stderr


def test_scores_are_an_input_of_the_likelihood_editor(mlx, scores):
    scores.to_csv("p.csv")
    common = "edit", "d.csv", "--drop", "id", "--scores"
    assert "is an input" in mlx(*common, "p.csv", "-o", "p.csv", "--force").stderr
    assert "knn cannot use --scores" in mlx(*common, "p.csv", "--method", "knn").stderr
    np.save("p.npy", np.array([{"a": 1}]))
    assert "one array of numbers" in mlx(*common, "p.npy").stderr
