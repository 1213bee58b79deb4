"""A random walk that a test steers through files in the folder $CONTROL, none of which changes its result."""

import json
import os
import sys
import time
from pathlib import Path

task = json.loads(Path(os.environ["QUENCH_TASK"]).read_text())
control, checkpoint = Path(os.environ["CONTROL"]), Path(task["checkpoint"])
i = task["coordinates"]["i"]

if (control / f"fail-{i}").exists():
    sys.exit("the walk diverged")
step, x = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, task["seed"])
with (control / f"starts-{i}").open("a") as starts:
    print(step, file=starts)
while step < 100:
    step, x = step + 1, (x * 48271 + 11) % 2147483647
    if not (control / f"forget-{i}").exists():
        Path(f"{checkpoint}.new").write_text(json.dumps([step, x]))
        os.replace(f"{checkpoint}.new", checkpoint)
    if (control / f"slow-{i}").exists():
        time.sleep(0.7)
    if step == 40 and (control / f"hold-{i}").exists():
        (control / "worker").write_text(str(os.getppid()))
        os.replace(control / "worker", control / f"held-{i}")
        while (control / f"hold-{i}").exists():
            time.sleep(0.1)
Path(task["outputs"]["walk"]).write_text(f"x\n{x}\n")
