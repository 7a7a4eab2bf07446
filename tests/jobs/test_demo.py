from support.ranks import needs_mpi, skerry


@needs_mpi
def test_the_demo_runs_every_study_on_two_ranks(tmp_path):
    done = skerry("demo", "--out", tmp_path, ranks=2)
    assert done.returncode == 0, done.stderr
    reports = {path.parent.name for path in tmp_path.glob("*/report.html")}
    assert reports == {"lump", "contacts", "evolve"}
    assert (tmp_path / "inputs" / "proteins" / "train.txt").exists()
