"""Leaves the profile that a run of known times would. Usage: stand_in_run.py FILE

FILE holds a list of profiles, of which each start takes the next.
"""

import json
import os
import sys
from pathlib import Path

log = Path("starts")
with log.open("a") as file:
    file.write(f"{sys.argv[1]}\n")
profiles = json.loads(Path(sys.argv[1]).read_text())
profile = profiles[(log.read_text().split().count(sys.argv[1]) - 1) % len(profiles)]
profile["run"] |= {"job": os.environ["KOKKOSCOPE_JOB"], "pid": os.getpid()}
Path(os.environ["KOKKOSCOPE_OUTPUT_DIR"], f"node-{os.getpid()}.profile.json").write_text(json.dumps(profile))
