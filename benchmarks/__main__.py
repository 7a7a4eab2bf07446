"""Run the benchmarks one after another, on a machine that is doing nothing else.

python benchmarks DATA [NAME...]
"""

import argparse
import subprocess
import sys
from pathlib import Path

#: Each script's arguments. docs/benchmarks.md says what each measures and needs.
BENCHMARKS = {
    "interfaces": ["DATA"],
    "scaling": ["DATA"],
    "stopping": ["DATA"],
    "circuits": ["DATA", "island", "migration"],
    "evolve": [],
    "contact_speed": ["DATA"],
    "contact_accuracy": ["DATA"],
    "contact_models": ["DATA"],
    "homolog_search": ["DATA"],
    "classify_speed": [],
    "classify_accuracy": ["DATA"],
    "lumping": ["DATA"],
    "lumping_study": ["DATA"],
    "lumping_jobs": ["DATA"],
    "lumping_evolved": ["DATA"],
    "eigensolvers": ["DATA"],
    "kinetics": ["DATA"],
    "coordinates": [],
}

parser = argparse.ArgumentParser(prog="python benchmarks", description=__doc__)
parser.add_argument("data", help="the folder that holds msm/ and proteins/")
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; by default all")
parser.add_argument("--mabe", help="MABE's binary, for the evolve benchmark")
parser.add_argument("--trypsin", help="the folder of MD files, for the coordinates benchmark")
parser.add_argument("--earlier", help="a checkout of Skerry 0.1.0 with its .venv, to compare with")
arguments = parser.parse_args()
for name, folder in (("coordinates", arguments.trypsin), ("contact_models", arguments.earlier)):
    if folder:
        BENCHMARKS[name] += [folder]
    elif not arguments.names:
        del BENCHMARKS[name]
if arguments.earlier:
    BENCHMARKS["lumping_jobs"] += ["--earlier", f"{arguments.earlier}/.venv/bin/skerry"]
if arguments.mabe:
    BENCHMARKS["evolve"] += ["--mabe", arguments.mabe]
if unknown := set(arguments.names) - set(BENCHMARKS):
    parser.error(f"there is no benchmark {unknown.pop()}")

failed = []
for name in arguments.names or BENCHMARKS:
    print(f"\n## {name}", flush=True)
    options = [arguments.data if option == "DATA" else option for option in BENCHMARKS[name]]
    if subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py"), *options]):
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
