"""The manual's examples run, and its links lead somewhere.

A page's blocks run in order in one folder. A block that starts with ``# NAME.EXT`` is saved under
that name; other Python is executed, other whole configs are planned, and ``sh`` blocks are run.
"""

import doctest
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("*/README.md")]
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
# This guide needs a real dataset. tests/cleaning/test_python_guide.py runs it.
RUN_ELSEWHERE = ROOT / "docs/guides/python.md"
BLOCK = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


def run_line(line, mlx, monkeypatch):
    # Fewer tickets than a reader would make keep the test quick.
    program, *arguments = shlex.split(
        line.replace("--tickets 20000", "--tickets 300"), comments=True
    )
    if program == "mlx":
        if "results/study" in arguments and not Path("results/study").exists():
            Path("study.yaml").write_text("datasets: synthetic-gardens\nclassifiers: ml-knn")
            mlx("run", "study.yaml", "--no-report")
        result = mlx(*arguments)
        assert result.exit_code == 0, f"{line}\n{result.output}"
    elif program == "python" and arguments[0].endswith("generate.py"):
        monkeypatch.setattr(sys, "argv", arguments)
        runpy.run_path(str(ROOT / "datasets/generate.py"), run_name="__main__")
    else:
        assert program in ("make", "python", "python3", "pip", ".", "export"), line


@pytest.mark.usefixtures("few_trees")
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8")) and page != RUN_ELSEWHERE],
    ids=name_of,
)
def test_the_examples_run(page, mlx, tmp_path, monkeypatch):
    for folder in ("datasets", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if file := re.match(r"# (\S+\.\w+)\n", code):
            Path(file[1]).write_text(code, encoding="utf-8")
        elif code.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example).failed
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, mlx, monkeypatch)
        elif "datasets:" in code and "classifiers:" in code:
            Path("example.yaml").write_text(code, encoding="utf-8")
            run_line("mlx run example.yaml --dry-run", mlx, monkeypatch)


def leads_somewhere(target, anchor):
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_links_lead_to_files_and_headings():
    links = [
        (page, *target.partition("#")[::2])
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8"))
    ]
    assert links
    broken = [
        f"{name_of(page)}: {file}#{anchor}"
        for page, file, anchor in links
        if not leads_somewhere(page.parent / file if file else page, anchor)
    ]
    assert not broken, "\n".join(broken)


def test_the_sample_files_are_what_the_generator_writes(mlx, tmp_path, monkeypatch):
    run_line(f"python generate.py {tmp_path}", mlx, monkeypatch)
    made = list(tmp_path.iterdir())
    assert len(made) == 6
    for path in made:
        assert path.read_text() == (ROOT / "datasets" / path.name).read_text()
