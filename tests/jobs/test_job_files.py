import re

import pytest

from skerry.common.errors import InputError
from skerry.jobs.cli.template import commented_job_file
from skerry.jobs.contract import JOB_NAMES
from skerry.jobs.runs.jobfile import JobFile, parse_overrides, parse_yaml

JOB = "job: lump\ndata: {trajectories: [a.txt]}\nlag: 5\n"


def settings(folder, text, *assignments):
    (folder / "a.txt").touch()
    (folder / "job.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return JobFile.read(folder / "job.yaml").changed(parse_overrides(list(assignments))).settings()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001), ("1.0e3", 1000), ("100_000", 100000), ("-2", -2), (".5", 0.5),
        ("30:00", "30:00"), ("1:30:00", "1:30:00"), ("no", "no"), ("off", "off"), ("010", "010"),
        ("2020-01-02", "2020-01-02"), ("1_2", "1_2"), ("=", "="), ("true", True), ("", None),
    ],
)  # fmt: skip
def test_values_mean_what_people_mean(text, value):
    assert parse_yaml(f"key: {text}", "job") == {"key": value}


def test_a_windows_file_reads_as_the_clean_one(tmp_path):
    windows = (
        b"\xef\xbb\xbf" + f"\n{JOB}bootstraps: 1e2\nrelump: no\n".replace("\n", "\r\n").encode()
    )
    assert settings(tmp_path, windows) == settings(tmp_path, JOB + "relump: false")


def test_patterns_start_at_the_job_file_and_match_each_file_once(tmp_path):
    folder = tmp_path / "odd [name]"
    folder.mkdir()
    for name in ("run10.txt", "run2.txt"):
        (folder / name).touch()
    read = settings(folder, JOB, "data.trajectories=['run*.txt', run2.txt]")
    assert read.data.trajectories == [folder / "run2.txt", folder / "run10.txt"]


def test_set_reaches_into_blocks_and_lists(tmp_path):
    read = settings(tmp_path, JOB + "lags: [1, 2]", "prior.emissions=1e-2", "lags.1=7")
    assert (read.prior.emissions, read.lags) == (0.01, [1, 7])


@pytest.mark.parametrize(
    ("text", "assignments", "message"),
    [
        (JOB + "lag: 6", [], "line 4: the key 'lag' is repeated"),
        (JOB + "bootstrap: 6", [], "bootstrap: unknown key (did you mean 'bootstraps'?)"),
        (JOB, ["prior.Chain=x"], "prior.Chain: unknown key (did you mean 'chain'?)"),
        (JOB, ["lag=0"], "lag: should be greater than or equal to 1"),
        (JOB, ["lag"], "dotted.key=value"),
        (JOB, ["lag.x=1"], "--set lag.x"),
        (JOB, ["data.trajectories=b*.txt"], "no file matches"),
        (JOB, ["job=lumps"], "must be one of contacts, classify, lump"),
        (JOB.replace("lag: 5", ""), [], "lag: this key is required"),
        (JOB + "prior:\n\tchain: x", [], "line 5"),
        (JOB + "seed: !!python/object/apply:os.getpid []", [], "line 4"),
        ("", [], "is not a job file"),
        (JOB.encode("utf-16"), [], "save it as UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, text, assignments, message):
    with pytest.raises(InputError, match=re.escape(message)):
        settings(tmp_path, text, *assignments)


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("job", JOB_NAMES)
def test_init_prints_a_job_that_lacks_only_its_files(tmp_path, job, preset):
    if job == "evolve" and preset:
        with pytest.raises(InputError, match="no preset"):
            commented_job_file(job, preset)
        return
    text = commented_job_file(job, preset)
    (tmp_path / "runs").mkdir()
    for name in ("runs/a.npy", *re.findall(r"(?m)^  \w+: ([\w.]+)$", text)):
        (tmp_path / name).touch()
    assert getattr(settings(tmp_path, text), "preset", None) == preset


def test_the_key_reference_is_current():
    import make_job_reference

    assert make_job_reference.PAGE.read_text(encoding="utf-8") == make_job_reference.reference()
