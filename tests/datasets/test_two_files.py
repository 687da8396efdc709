"""A test file beside a training file, and new rows beside the data that a model was fitted on."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

from mlx._learn.base.arrays import dense, is_sparse
from mlx.datasets import load
from mlx.datasets.new_rows import load_unlabelled
from mlx.datasets.notation import Notation
from mlx.errors import MlxError


def arff(*attributes, rows):
    return "@relation r\n" + "".join(f"@attribute {a}\n" for a in attributes) + "@data\n" + rows


TRAIN = arff("n numeric", "c {a,b}", "class {p,q}", rows="1,a,p\n2,b,q\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.arff", arff("class {q,p}", "c {b,a}", "n real", rows="q,a,3\np,b,0\n")),
        ("t.arff", arff("class {q,p}", "c {b,a}", "n real", rows="{1 a,2 3}\n{0 p}\n")),
        ("t.csv", "c,class,n\na,q,3\nb,p,0\n"),
    ],
)
def test_a_pair_is_matched_by_name(file, name, text):
    data = load(file("d.arff", TRAIN), test=file(name, text))
    assert dense(data.X).tolist() == [[1, 0], [2, 1], [3, 0], [0, 1]]
    assert (data.Y.tolist(), data.n_train) == ([0, 1, 1, 0], 2)


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        (arff("m numeric", "c {a,b}", "class {p,q}", rows="1,a,p"), "only /t.arff has 'm'"),
        (arff("n {u}", "c {a,b}", "class {p,q}", rows="u,a,p"), "'n' is numeric in /d.arff"),
        (arff("n numeric", "c {a,B}", "class {p,q}", rows="1,a,p"), "declares B"),
        (arff("n numeric", "c {a,b}", "class {p,q}", rows="1,a,?"), "t.arff, line 6"),
    ],
)
def test_a_real_mismatch_is_named(file, refusal, text, mention):
    assert mention in refusal(file("d.arff", TRAIN), test=file("t.arff", text))


def test_two_spreadsheets_share_their_categories_and_tags(file):
    train, test = file("a.csv", "c,t\nz,u\n7b,v\n"), file("b.csv", "t,c\nw;u,7\n,8\n")
    data = load(train, test=test, tags="t", nominal="c")
    assert data.features[0].categories == ("7", "7b", "8", "z")
    assert data.X.ravel().tolist() == [3, 1, 0, 2]
    assert data.Y.tolist() == [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 0, 0]]


@pytest.fixture
def known(file):
    text = "id,n,c,ok,body,t\n1,1.5,7,true,hello,a;b\n2,2,NA,false,world,b\n"
    return load(file("known.csv", text), tags="t", drop="id", text="body", nominal="c")


def test_new_rows_take_the_known_columns_and_codes(file, known):
    text = "body;ok;ref;c;n;t\nhi;TRUE;r1;NA;NA;?\n;FALSE;r2;9;NA;\nho;;r3;7.0;NA;zzz\n"
    new = load_unlabelled(file("new.csv", text), known)
    assert new.features[1].categories == ("7", "NA", "9")
    assert_array_equal(new.X, [[np.nan, 1, 1], [np.nan, 2, 0], [np.nan, 0, np.nan]])
    aside = {name: cells.tolist() for name, cells in new.aside.items()}
    assert aside == {"body": ["hi", "", "ho"], "ref": ["r1", "r2", "r3"]}
    assert new.Y.tolist() == [[0, 0]] * 3


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("n,c,ok,bodi\n1,7,true,x\n", "lacks 'body'.*Did you mean 'bodi'"),
        ("n,c,ok,Body,BODY\n1,7,true,x,y\n", "lacks 'body'"),
        ("n,c,ok\n1,7,true\n", "lacks 'body'"),
        ("n,c,ok,body\n1,7,true,x\nmany,7,true,x\n", "line 3: 'many' is not a number"),
    ],
)
def test_new_rows_that_do_not_fit(file, known, text, mention):
    with pytest.raises(MlxError, match=mention):
        load_unlabelled(file("new.csv", text), known)


def test_new_rows_are_sparse_if_the_known_ones_are(file):
    known = load(file("d.arff", arff("n numeric", "c {a,b}", "class {p,q}", rows="{0 1}\n")))
    new = load_unlabelled(file("new.csv", "c,n\nb,0\n"), known)
    assert is_sparse(new.X)
    assert (new.X.toarray().tolist(), new.Y.shape) == ([[0, 1]], (1,))


def test_a_matlab_file_without_a_target(tmp_path):
    savemat(tmp_path / "d.mat", {"data": np.eye(3), "target": np.eye(3)[:2]})
    savemat(tmp_path / "new.mat", {"data": [[4, 5, 6], [7, 8, 9]]})
    new = load_unlabelled(tmp_path / "new.mat", load(tmp_path / "d.mat"))
    assert (new.X.tolist(), new.aside) == ([[4, 5, 6], [7, 8, 9]], {})


def test_mekas_file_of_unknown_labels(benchmark_data):
    music = load(benchmark_data / "meka/Music.arff")
    new = load_unlabelled(benchmark_data / "meka/Music_missing_classes.arff", music)
    assert_array_equal(new.X, music.X)
    assert (new.Y.shape, new.Y.any(), new.aside) == (music.Y.shape, False, {})


@pytest.mark.parametrize("key", ["target", "tags"])
def test_two_files_with_other_labels(file, refusal, key):
    train = file("a.csv", "x,y\n1,u\n2,v\n")
    assert "/b.csv has 'U', 'V'" in refusal(
        train, test=file("b.csv", "x,y\n1,U\n2,V\n"), **{key: "y"}
    )
    assert (
        "has 'w', which"
        in load(train, test=file("b.csv", "x,y\n1,u\n2,w\n"), **{key: "y"}).notices[0]
    )


@pytest.fixture
def new_rows(file):
    """The values of new rows, read with only what a saved model keeps of its training file."""

    def read(training, new, name="new.csv", **options):
        like = load(file("d.csv", training), tags=options.pop("tags", "t"), **options).take([])
        stored = json.loads(json.dumps(like.notation.to_plain()))
        like = replace(like, notation=Notation.from_plain(stored))
        return load_unlabelled(file(name, new) if isinstance(new, str | bytes) else new, like)

    return read


GERMAN = "p;n;t\n200,50;1;a\n3.900;2;b\n"


@pytest.mark.parametrize(
    ("training", "new", "X"),
    [
        (GERMAN, "p;n\n3.900;1.000\n", [[3900, 1000]]),
        (GERMAN, "p;n\n3,900;1\n", [[3.9, 1]]),
        (GERMAN, "p,n\n3.900,1\n0.5,2\n", [[3.9, 1], [0.5, 2]]),
        (GERMAN, "n;p\n-;NA\n", [[np.nan, np.nan]]),
        ("p;t\n0.5;a\n", "p\n3,900\n", [[3900]]),
        ("p;t\n1.234;a\n", "p\n3,900\n", [[3900]]),
        ("p;t\n5,5%;a\n", "p\n1.000%\n", [[10]]),
        ("p,t\n$5,a\n", "p\n7\n", [[7]]),
        ("p,t\n1970-01-02,a\n", "p,id\n1970-01-03,1\n,2\n", [[172_800], [np.nan]]),
        (GERMAN, pd.DataFrame({"p": [3.125], "n": ["3.125"]}), [[3.125, 3125]]),
    ],
)
def test_new_numbers_are_read_as_the_training_numbers_were(new_rows, training, new, X):
    assert_array_equal(new_rows(training, new).X, X)


def test_true_numbers_in_a_workbook_are_not_reread(new_rows):
    book = io.BytesIO()
    pd.DataFrame({"p": [3.125], "n": ["3.125"]}).to_excel(book, index=False)
    assert new_rows(GERMAN, book.getvalue(), "new.xlsx").X.tolist() == [[3.125, 3125]]


@pytest.mark.parametrize(
    ("training", "new", "mention"),
    [
        (GERMAN, "p;n\n3.900;1\n0.5;2\n", "line 2: it is unclear whether '3.900'"),
        ("p,t\n5%,a\n", "p\n35\n", "had amounts in %"),
        ("p,t\n5,a\n", "p\n35%\n", "had plain numbers"),
        ("p,t\n$5,a\n", "p\n5€\n", "had amounts in"),
        ("p,t\n2024-01-31,a\n", "p\n45322\n", "had dates"),
        ("p,t\n5,a\n", "p\n1e200\n", "beyond the limit"),
    ],
)
def test_new_numbers_on_another_scale(new_rows, training, new, mention):
    with pytest.raises(MlxError, match=mention):
        new_rows(training, new)


@pytest.mark.parametrize(
    "new",
    [
        'r1\t\t\t"Hi, you\n',
        'r1\ta\t"Hi, you\n',
        'r1\t"Hi, you\n',
        '"Hi, you\n',
        'column4\n"Hi, you\n',
    ],
)
def test_new_rows_without_a_header_may_lack_all_but_the_features(new_rows, new):
    options = {"header_row": 0, "quoting": "none", "drop": "column1", "gold": "column3"}
    found = new_rows('r0\ta\ta\t"Go\n', new, tags="column2", text="column4", **options)
    assert found.aside["column4"].tolist() == ['"Hi, you']


@pytest.mark.parametrize(
    "new",
    ["Title\n\nid;body\n1;č, d\n".encode("cp1250"), 'id,body\n1,"č, d"\n', "body\nč, d\n"],
)
def test_the_training_form_gives_way_where_it_does_not_fit(new_rows, new):
    training = "Title\n\nbody;t\nč;a\n".encode("cp1250")
    found = new_rows(training, new, text="body", header_row=3, encoding="cp1250")
    assert found.aside["body"].tolist() == ["č, d"]


@pytest.mark.parametrize(
    ("first", "second", "mention"),
    [
        ("3.900", "0,5", "`decimal`"),
        ("5%", "35", "had amounts in %"),
        ("35", "5%", "had plain numbers"),
        ("$5", "5€", "had amounts in $"),
        ("5", "many", "'many' is not a number"),
        ("2024-01-31", "45322", "is date in"),
    ],
)
def test_a_test_file_whose_numbers_do_not_fit(file, refusal, first, second, mention):
    one, other = file("a.csv", f"p;t\n{first};a\n"), file("b.csv", f"p;t\n{second};a\n")
    assert mention in refusal(one, test=other, tags="t")


@pytest.mark.parametrize(
    ("first", "second", "X"),
    [
        (["0,5", "7"], ["3.900", "-"], [0.5, 7, 3900, np.nan]),
        (["7b", "8"], ["8", "8.0"], [0, 1, 1, 1]),
        (["false", "true"], ["TRUE", "FALSE"], [0, 1, 1, 0]),
        (["", ""], ["1970-01-02", ""], [np.nan, np.nan, 86400, np.nan]),
    ],
)
def test_a_test_file_is_read_by_the_training_files_types(file, first, second, X):
    one, other = (
        file(name, "p;t\n" + "".join(f"{cell};a\n" for cell in cells))
        for name, cells in (("a.csv", first), ("b.csv", second))
    )
    nominal = ["p"] if "7b" in first else None
    assert_array_equal(load(one, test=other, tags="t", nominal=nominal).X.ravel(), X)


POSTS = {"header_row": 0, "text": "column1", "tags": "column2", "drop": "column3"}
OLD_POSTS = "what a fine day\ta\te1\nthis is a shame\tb\te2\n"
NEW_POSTS = ["Well, that went badly", "nothing to see here", "Yes, no, or maybe so"]


@pytest.mark.parametrize(
    ("header", "form"),
    [("", "{}"), ("", '"{}"'), ("column1\n", '"{}"'), ("id,column1\n", 'e7,"{}"')],
)
def test_texts_for_a_model_without_a_header(file, header, form):
    like = load(file("old.tsv", OLD_POSTS), **POSTS)
    new = file("new.csv", header + "".join(form.format(text) + "\n" for text in NEW_POSTS))
    assert load_unlabelled(new, like).aside["column1"].tolist() == NEW_POSTS


@pytest.mark.parametrize(
    ("header", "form", "mention"),
    [
        ("id,text\n", 'e7,"{}"', "looks like a header"),
        ("text,labels,id\n", '"{}",a,e7', "looks like a header"),
        ("text\n", '"{}"', "looks like a header"),
        ("", 'e7,"{}"', "should hold the text has 'e7'"),
    ],
)
def test_a_header_or_another_order_is_never_taken_for_text(file, header, form, mention):
    like = load(file("old.tsv", OLD_POSTS), **POSTS)
    new = file("new.csv", header + "".join(form.format(text) + "\n" for text in NEW_POSTS))
    with pytest.raises(MlxError, match=mention):
        load_unlabelled(new, like)
    if header == "text\n":
        found = [load_unlabelled(new, like, header_row=n).aside["column1"].tolist() for n in (0, 1)]
        assert found == [["text", *NEW_POSTS], NEW_POSTS]


def test_a_header_over_categories_is_never_taken_for_a_row(file):
    like = load(file("old.csv", "red,big,p\nblue,small,q\n"), header_row=0, target="column3")
    with pytest.raises(MlxError, match="looks like a header"):
        load_unlabelled(file("new.csv", "colour,size\nred,small\n"), like)
