import pytest

from mlx.datasets import load
from mlx.errors import MlxWarning

BODY = (
    "@attribute p {0,1}\n@attribute x numeric\n@attribute q {1,0}\n@attribute r {0,1}\n"
    "@data\n1,5,0,1\n0,6,1,1\n"
)


def xml(*names):
    return "<labels>" + "".join(f'<label name="{name}"/>' for name in names) + "</labels>"


def test_the_user_beats_the_xml_which_beats_the_relation(file):
    path = file("set-train-sparse.arff", "@relation 'a: -C -2-weka.filters.X -C 1'\n" + BODY)
    assert load(path).label_names == ("q", "r")
    assert load(path).label_source == "-C -2 in the relation name"
    file("Set.xml", xml("r", "p"))
    assert (load(path).label_names, load(path).Y.tolist()) == (("p", "r"), [[1, 1], [0, 1]])
    assert load(path, labels="first:1").label_names == ("p",)
    assert load(path, labels=["q"]).Y.tolist() == [[0], [1]]
    assert load(path, labels=file("other.xml", xml("q"))).label_source == "other.xml"
    assert load(path, target="q").Y.tolist() == [1, 0]


def test_the_xml_of_other_data_is_passed_over(file):
    file("set.xml", xml("elsewhere"))
    assert load(file("set-two.arff", "@relation 'a: -C 1'\n" + BODY)).label_names == ("p",)


def test_a_run_of_binary_attributes_asks_for_the_labels(file, refusal):
    assert "labels='last:2'" in refusal(file("d.csv", "x,p,q\n5,0,1\n6,1,0\n"))
    message = refusal(file("d.arff", "@relation 'a-weka.filters.Discretize -C 1'\n" + BODY))
    assert "probably multi-label" in message
    assert "labels='last:2'" in message


def test_class_by_name_then_by_place(file):
    text = "@relation r\n@attribute CLASS {u,v}\n@attribute z {a,b,c}\n@data\nv,c\n"
    assert load(file("d.arff", text)).label_names == ("u", "v")
    last = load(file("d.arff", text.replace("CLASS", "k")))
    assert (last.label_names, last.Y.tolist()) == (("a", "b", "c"), [2])


def test_counting_from_an_end_passes_over_a_dropped_id(file):
    path = file("d.csv", "id,p,q,x\nk1,1,0,5\nk2,0,1,6\n")
    assert load(path, labels="first:2", drop="id").label_names == ("p", "q")


def test_split_number(file):
    data = load(file("d.arff", "@relation 'a: -C 1 -split-number 1'\n" + BODY))
    assert [len(part) for part in data.train_test()] == [1, 1]


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"labels": "last:4"}, "1 to 3"),
        ({"labels": "2"}, "first:2 or last:2"),
        ({"labels": "last:x"}, "needs a count"),
        ({"labels": "last:3"}, "line 7: the label 'x' is '5'"),
        ({"labels": "p", "target": "q"}, "only one"),
        ({"labels": "p", "drop": ["X"]}, "Did you mean 'x'"),
        ({"target": "p", "drop": ["p"]}, "to be predicted"),
        ({"labels": "p", "drop": ["x", "q", "r"]}, "no column left"),
        ({"labels": "p", "split": True}, "no train/test split"),
        ({"labels": "absent.xml"}, "No such file"),
    ],
)
def test_wrong_options(file, refusal, options, mention):
    assert mention in refusal(file("d.arff", "@relation a\n" + BODY), **options)


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbf\r\n<?xml version="1.0"?><labels><label name="\xc3\xa9"/></labels>',
        b'<?xml version="1.0" encoding="utf-8"?><labels><label name="\xe9"/></labels>',
        b'<?xml version="1.0" encoding="mac-roman"?><labels><label name="\x8e"/></labels>',
        '<?xml version="1.0" encoding="utf-8"?><a><label name="é"/></a>'.encode("utf-16"),
        b"<m:labels xmlns:m='u'><!-- <label name='x'/> --><m:label name='&#233;'/></m:labels>",
        xml("e\u0301").encode(),
    ],
)
def test_xml_as_people_save_it(file, saved):
    file("d.xml", saved)
    assert load(file("d.csv", "x,é\n5,1\n6,0\n")).label_names == ("é",)


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ("\n<labels>\n<label name='a & b'/></labels>", "line 3: this is not valid XML"),
        ("<labels/>", "names no labels"),
        ("<labels><label>p</label></labels>", "has no name"),
    ],
)
def test_broken_xml(file, refusal, text, mention):
    file("d.xml", text)
    assert mention in refusal(file("d.arff", "@relation a\n" + BODY))


def test_relabelling_keeps_to_the_hierarchy_as_mulan_demands(file, edited):
    file("d.xml", '<labels><label name="r"><label name="p"/></label><label name="q"/></labels>')
    with pytest.warns(MlxWarning, match="under r in d.xml"):
        path = file("d.arff", "@relation a\n" + BODY)
        out = edited(path, [1, 1], [[1, 0, 0], [0, 1, 0]], hierarchy=False)
    assert out.read_text().endswith("1,5,0,1\n0,6,1,0\n")


def test_mekas_option_in_lower_case_but_not_a_filters(file):
    assert load(file("d.arff", "@relation 'a: -c -2'\n" + BODY)).label_names == ("q", "r")
    filtered = file("d.arff", "@relation 'a: b-weka.filters.X -c 1'\n" + BODY)
    assert not load(filtered, accept="unnamed-labels").multilabel
