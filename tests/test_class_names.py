"""A class name has one meaning throughout the source."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for folder in ("common", "contacts", "engine", "jobs", "msm"):
        for path in (ROOT / folder).rglob("*.py"):
            for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.MULTILINE):
                homes[name].append(str(path.relative_to(ROOT)))
    assert "Island" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
