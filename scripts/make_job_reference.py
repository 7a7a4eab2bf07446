"""Write docs/job-keys.md from the settings' own descriptions. A test checks that it is current."""

from pathlib import Path

from skerry.jobs.circuits.settings import CircuitSettings
from skerry.jobs.cli.template import default_of, nested_blocks
from skerry.jobs.contract import JOB_NAMES
from skerry.jobs.runs.jobfile import settings_model
from skerry.jobs.settings import Settings, blocks_in

PAGE = Path(__file__).parents[1] / "docs" / "job-keys.md"


def rows(model, prefix="", skip=()):
    for name, field in model.model_fields.items():
        if name in skip:
            continue
        key = prefix + (field.alias or name)
        default = default_of(field)
        if field.is_required():
            default = "required"
        else:
            default = "" if nested_blocks(field) or default == "null" else f"`{default}`"
        yield f"| `{key}` | {default} | {field.description} |".replace("*", r"\*")
        for block in blocks_in(field.annotation):
            yield from rows(
                block, f"{key}.NAME." if "dict[" in str(field.annotation) else f"{key}."
            )


def section(title, lines):
    return [f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|", *lines, ""]


def reference():
    lines = ["# Job keys", "", "Every key of a [job file](job-files.md).", ""]
    lines += section("All jobs", rows(Settings))
    for job in JOB_NAMES:
        model = settings_model(job)
        base = CircuitSettings if issubclass(model, CircuitSettings) else Settings
        lines += section(f"`job: {job}`", rows(model, skip=base.model_fields))
    lines += section(
        "Both contacts and classify", rows(CircuitSettings, skip=["seed", "evolution"])
    )
    paper, default = nested_blocks(CircuitSettings.model_fields["evolution"])
    lines += section("`evolution`, by default", rows(default, "evolution."))
    lines += section("`evolution`, with `preset: paper`", rows(paper, "evolution."))
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
