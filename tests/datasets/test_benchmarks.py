import csv

import numpy as np
import pytest

from mlx._learn.base.digests import as_numbers, row_digests
from mlx.datasets import load
from mlx.datasets.catalog import entries as catalog
from mlx.datasets.describe import constant_features, describe

REFUSED = {"meka/solar_flare.arff": "many-valued", "meka/Music_missing_classes.arff": "unknown"}


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_every_file_agrees_with_the_independent_counts(benchmark_data, refusal):
    all_facts = rows_of(benchmark_data / "FACTS.csv")
    assert len(all_facts) == 80
    for facts in all_facts:
        path = benchmark_data / facts["path"]
        if facts["path"] in REFUSED:
            assert REFUSED[facts["path"]] in refusal(path)
            continue
        target = "OVERALL_DIAGNOSIS" if "spect" in path.name else None
        data = load(path, target=target, accept="id")
        stats, counts = describe(data), data.label_matrix.sum(axis=0)
        found = {
            "rows": stats["instances"],
            "numeric_features": stats["numeric"],
            "nominal_features": stats["nominal"],
            "missing_cells": stats["missing"],
            "duplicate_feature_rows": len(data) - len(np.unique(row_digests(as_numbers(data.X)))),
            "constant_features": len(constant_features(data)),
        }
        if data.multilabel:
            found |= {key: stats[key] for key in ("labels", "lcard", "lden")}
            found |= {"distinct_label_sets": stats["dl"], "rows_no_label": stats["no_label"]}
            found["labels_never_positive"] = np.sum(counts == 0)
        else:
            found |= {"classes": stats["dl"], "classes_declared": stats["labels"]}
            found["smallest_class_size"] = counts[counts > 0].min()
            assert data.label_columns == (facts["class_attribute"],)
        expected = {key: float(facts[key]) for key in found}
        assert found == pytest.approx(expected, abs=6e-5), facts["path"]


def test_the_catalogue_has_the_manifests_addresses_and_checksums(benchmark_data):
    address = "https://raw.githubusercontent.com/{repo}/{commit}/{repo_path}"
    manifest = {
        (row["path"], int(row["bytes"]), row["sha256"], address.format(**row))
        for row in rows_of(benchmark_data / "MANIFEST.csv")
        if not row["path"].startswith("meka/")
    }
    assert {file for entry in catalog.entries().values() for file in entry.every_file} == manifest


def test_every_name_loads_at_its_listed_size(benchmark_data):
    for name, entry in catalog.entries().items():
        assert catalog.missing_files(name) == []
        data = load(name)
        assert (len(data), len(data.features), len(data.label_names), data.multilabel) == entry.size


@pytest.mark.parametrize(
    ("name", "sizes"),
    [("emotions", [391, 202]), ("monks-1", [124, 432]), ("yahoo-arts", [2000, 3000])],
)
def test_standard_splits(benchmark_data, name, sizes):
    assert catalog.missing_files(name, split=True) == []
    assert [len(part) for part in load(name, split=True).train_test()] == sizes


def test_the_users_options_add_to_the_catalogues(benchmark_data, refusal):
    assert catalog.missing_files("zoo") == []
    zoo = load("zoo", drop=["hair"], name="mine")
    assert (zoo.name, list(zoo.aside), zoo.nominal.all()) == ("mine", ["animal", "hair"], True)
    assert "no train/test split" in refusal("zoo", split=True)
