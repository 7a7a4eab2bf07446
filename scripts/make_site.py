"""Build the manual as a site with Sphinx, with an API reference made from the docstrings.

    python scripts/make_site.py [OUT]

It needs the docs extra. Any warning fails the build.
"""

import argparse
import inspect
import re
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
#: The packages whose whole ``__all__`` is offered, beside what the manual's examples import.
INDEXES = [
    "skerry.jobs.api",
    "skerry.msm",
    "skerry.engine.circuits",
    "skerry.engine.rules",
    "skerry.engine.worlds",
    "skerry.engine.driver",
    "skerry.engine.runtime",
]
SETTINGS = {
    "project": "Skerry",
    "extensions": ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"],
    "html_theme": "furo",
    "html_title": "Skerry",
    "myst_heading_anchors": 3,
    "default_role": "code",
    "autodoc_member_order": "bysource",
    "autodoc_typehints": "none",
    "napoleon_use_ivar": True,
    "suppress_warnings": ["toc.not_included"],  # Some pages are only linked to.
}


def offered_names():
    """Return the functions and classes that the manual offers, by module and name."""
    names = {module: list(import_module(module).__all__) for module in INDEXES}
    for page in sorted(ROOT.glob("docs/*.md")):
        for module, imported in re.findall(r"from (skerry[\w.]*) import (.+)", page.read_text()):
            names.setdefault(module, []).extend(imported.split(", "))
    offered = {
        module: {name: getattr(import_module(module), name, None) for name in listed}
        for module, listed in sorted(names.items())
    }
    offered = {
        module: {name: one for name, one in named.items() if callable(one)}
        for module, named in offered.items()
    }
    return {module: named for module, named in offered.items() if named}


def api_reference():
    """Return the reference's source, in reStructuredText."""
    lines = ["API reference", "=============", ""]
    for module, named in offered_names().items():
        lines += [module, "-" * len(module), ""]
        for name, one in named.items():
            if inspect.isclass(one):
                lines += [f".. autoclass:: {module}.{name}", "   :members:"]
                hidden = "model_config, set_fit_request, set_score_request"
                lines += [f"   :exclude-members: {hidden}", ""]
            else:
                lines += [f".. autofunction:: {module}.{name}", ""]
    return "\n".join(lines)


def gather(source):
    """Lay the pages out as in the repository, with the files that they link to."""
    shutil.copytree(ROOT / "docs", source / "docs")
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        for link in re.findall(r"\]\((?!http)([^)#]+)", prose):
            file = (page.parent / link).resolve().relative_to(ROOT)
            (source / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / file, source / file)
    readme = (ROOT / "README.md").read_text()
    for topic, cells in re.findall(r"(?m)^\| (.+?) \| (.*\.md.*)\|$", readme.split("## Manual")[1]):
        pages = re.findall(r"\]\(([^)]+)\.md\)", cells) + ["api"] * (topic == "Python")
        readme += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {topic}", *pages, "```\n"])
    (source / "index.md").write_text(readme)
    (source / "README.md").unlink(missing_ok=True)
    (source / "api.rst").write_text(api_reference())
    (source / "conf.py").write_text("".join(f"{k} = {v!r}\n" for k, v in SETTINGS.items()))


def main():
    from sphinx.cmd.build import build_main

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", default=ROOT / "build" / "site")
    out = str(parser.parse_args().out)
    with tempfile.TemporaryDirectory() as source:
        gather(Path(source))
        sys.exit(
            build_main(["--quiet", "--fail-on-warning", "-d", f"{source}/.cache", source, out])
        )


if __name__ == "__main__":
    main()
