"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from skerry.jobs.demo import copy_data
from skerry.jobs.runs.jobfile import JobFile, parse_yaml
from skerry.jobs.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def blocks(page):
    return re.findall(r"(?ms)^```(python|sh|yaml)\n(.*?)^```", page.read_text(encoding="utf-8"))


def as_python(language, code):
    """A page becomes one program, so that its Python examples build on each other."""
    if language == "sh":
        return f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)"
    if named := re.match(r"# ([\w.-]+\.(yaml|py))\b", code):
        return f"__import__('pathlib').Path({named[1]!r}).write_text({code!r})"
    return code if language == "python" else ""


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.stem)
def test_examples_run(page, tmp_path):
    copy_data(tmp_path)
    program = "\n".join(as_python(*block) for block in blocks(page))
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    result = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_job_files_have_valid_keys(page, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "exists", lambda _: True)  # They name the reader's own files.
    monkeypatch.setattr(Path, "is_file", lambda _: True)
    for language, code in blocks(page):
        if language == "yaml" and "job" in (keys := parse_yaml(code, page.name)):
            assert isinstance(JobFile(keys, tmp_path).settings(), Settings)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []
