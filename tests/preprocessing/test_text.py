import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from mlx._learn.preprocessing import sentences
from mlx._learn.preprocessing.text import TermWeights
from mlx._runtime.progress import reporting_to
from mlx.datasets import Dataset, Feature
from mlx.errors import MlxError
from mlx.model.features import TextFeatures, features_of, with_vectors

pytestmark = pytest.mark.filterwarnings("error::mlx.errors.MlxWarning")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
latin = st.lists(
    st.text("abAB1_ éßİıøÅ’'-.\n\t😂❤\ufe0f\u20e3", max_size=20), min_size=1, max_size=8
)


def texts(*cells, **options):
    X, aside = np.arange(len(cells), dtype=float)[:, None], {"t": np.array(cells, object)}
    Y = np.arange(len(cells)) % 2
    return Dataset("d", X, Y, (Feature("n"),), ("a", "b"), aside=aside, text=("t",), **options)


@given(latin, latin)
def test_latin_words_are_weighed_as_scikit_learn_does_to_the_bit(training, new):
    training = [*training, "ab"]
    ours, theirs = TermWeights(training, "words"), TfidfVectorizer().fit(training)
    assert ours.terms == theirs.get_feature_names_out().tolist()
    np.testing.assert_array_equal(ours.transform(new).toarray(), theirs.transform(new).toarray())


@given(latin, latin)
def test_characters_are_weighed_as_scikit_learn_does(training, new):
    training = [*training, "ab", "ab", "ab"]
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), min_df=3, sublinear_tf=True)
    ours = TermWeights(training, "chars")
    assert ours.terms == theirs.fit(training).get_feature_names_out().tolist()
    np.testing.assert_allclose(ours.transform(new).toarray(), theirs.transform(new).toarray())


@pytest.mark.parametrize(
    "sentence", ["मुझे हिंदी बहुत पसंद", "எனக்கு தமிழ் பிடிக்கும்", "আমি বাংলা বলি", "كَتَبَ الوَلَدُ", "ọ̀rọ̀ yorùbá"]
)
def test_words_keep_their_combining_marks(sentence):
    words = unicodedata.normalize("NFC", sentence).split()
    assert TermWeights([sentence + "।"], "words").terms == sorted(words)


def test_accents_saved_apart_change_nothing():
    apart = unicodedata.normalize("NFD", "Résumé tiếng Việt")
    assert TermWeights([apart], "words").terms == ["résumé", "tiếng", "việt"]


@pytest.mark.parametrize(
    "cells", [("我喜欢这部电影", "我讨厌这部电影"), ("ฉันชอบหนัง", "ฉันเกลียดหนัง"), ("😂😂", "so good")]
)
def test_characters_serve_where_words_cannot(cells):
    assert features_of(texts(*cells * 3, text_features=("words", "chars"))).X.shape[1] > 10


def test_text_without_any_word_is_refused_unless_characters_serve():
    with pytest.raises(MlxError, match=r"'t' holds no words.*chars"):
        features_of(texts("😂", "😢"))
    found = features_of(texts(*"😂😢😂😢😂😢", text_features=("words", "chars")))
    assert found.X[:, [found.feature_names.index("t:[😂]")]].nonzero()[0].tolist() == [0, 2, 4]
    with pytest.raises(MlxError, match=r"holds no words to learn\.$"):
        features_of(texts("", " ", text_features=("chars",)))


def test_groups_give_the_columns_of_each_kind_and_blank_texts_are_zeros():
    vectors = {"t": np.eye(4, 3, dtype=np.float32)}
    data = texts(
        *["aa bb"] * 3, "", text_features=("words", "chars"), embedding="m", vectors=vectors
    )
    features = TextFeatures(data, "minmax")
    # " aa " and " bb " each have 8 different runs, and share the blank.
    assert features.groups == {"t:words": (1, 3), "t:chars": (3, 18), "t:embedding": (18, 21)}
    X = features.transform(data).X.toarray()
    assert X[:, 0].tolist() == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert (X[:, 18:] == vectors["t"]).all()
    blank = replace(data, aside={"t": np.array([""] * 4, object)})
    assert not features.transform(blank).X.toarray()[:, 1:18].any()
    assert features_of(replace(data, text_features=())).X.shape == (4, 4)


class Lengths:
    """Stands for a model, and notes what it was asked to encode."""

    def __init__(self):
        self.asked = []

    def encode(self, batch, **_):
        self.asked += batch
        return np.array([[len(text), 1.0] for text in batch])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_each_text_is_encoded_once_for_each_model(cache, tmp_path, monkeypatch):
    model, shares, folder = Lengths(), [], tmp_path / "model"
    monkeypatch.setattr(sentences, "_load", lambda name: model)
    with reporting_to(lambda stage, share: shares.append(share)):
        found = with_vectors(texts("secret", "a", "secret", embedding="one"))
    assert found.vectors["t"][:, 0].tolist() == [6, 1, 6]
    assert (model.asked, shares) == (["a", "secret"], [0, 1])
    assert with_vectors(texts("bb", "a", embedding="one")).vectors["t"][:, 0].tolist() == [2, 1]
    with_vectors(texts("a", embedding="two"))
    assert model.asked[2:] == ["bb", "a"]
    folder.mkdir()
    for weights in ("old", None, "newer"):
        if weights:
            (folder / "weights").write_text(weights)
        with_vectors(texts("c", embedding=str(folder)))
    assert model.asked[4:] == ["c", "c"]
    assert not any(b"secret" in file.read_bytes() for file in cache.rglob("*.sqlite"))
    for file in cache.rglob("*.sqlite"):
        file.write_text("This is not a database." * 9)
    with pytest.raises(MlxError, match=r"cache of embeddings.*Delete that file"):
        with_vectors(texts("a", embedding="one"))


def test_without_the_extra_one_message_names_it(cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(MlxError, match=r'pip install "\.\[embeddings\]"'):
        with_vectors(texts("a", embedding=MODEL))


def test_a_real_model_gives_the_librarys_vectors_by_name_and_from_a_folder(cache, tmp_path):
    model = pytest.importorskip("sentence_transformers").SentenceTransformer(MODEL)
    cells = ["My parcel never came.", "The delivery is missing.", "I forgot my password.", ""]
    model.save(str(tmp_path / "model"))
    for source in (MODEL, str(tmp_path / "model")):
        found = with_vectors(texts(*cells, embedding=source)).vectors["t"]
        np.testing.assert_allclose(found, model.encode(cells), atol=1e-5)
    assert found[0] @ found[1] > found[0] @ found[2]


def test_a_folder_without_a_model_or_with_code_of_its_own_is_refused(cache, tmp_path):
    pytest.importorskip("sentence_transformers")
    folder, ran = tmp_path / "model", tmp_path / "ran"
    folder.mkdir()
    with pytest.raises(MlxError, match=r"Cannot load the embedding.*Give the name"):
        with_vectors(texts("a", embedding=str(folder)))
    (folder / "own.py").write_text(f"open({str(ran)!r}, 'w')\nclass Module: pass\n")
    (folder / "modules.json").write_text(
        '[{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]'
    )
    with pytest.raises(MlxError, match=r"own\.Module.*never run"):
        with_vectors(texts("a", embedding=str(folder)))
    assert not ran.exists()
