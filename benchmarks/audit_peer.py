"""Runs `actionable-recourse` on a job that the audit topic wrote, in that library's environment."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from recourse import ActionSet, Flipset, RecourseAuditor


def main(job_path: str, output: str) -> None:
    job = json.loads(Path(job_path).read_text())
    table = pd.read_csv(job["table"])[job["names"]]
    actions = ActionSet(table)
    for name in job["names"]:
        feature = actions[name]
        feature.actionable = name not in job["frozen"]
        if name in job["grids"]:
            low, high, step = job["grids"][name]
            feature.bounds, feature.step_type, feature.step_size = (low, high), "absolute", step
    model = {"coefficients": np.array(job["weights"]), "intercept": job["intercept"]}
    people = table.to_numpy(dtype=float)[job["rows"]]
    auditor = RecourseAuditor(actions, solver="cplex", **model)
    auditor.audit(people[:2])  # its density estimates are built on first use
    start = time.process_time()
    audited = auditor.audit(people)
    seconds = (time.process_time() - start) / len(np.unique(people, axis=0))
    flipset_seconds = []
    for person in people[: job["flipsets"]]:
        start = time.process_time()
        Flipset(person, actions, solver="cplex", **model).populate(5, "distinct_subsets")
        flipset_seconds.append(time.process_time() - start)
    result = {
        "feasible": audited.feasible.astype(bool).tolist(),
        "costs": audited.cost.astype(float).tolist(),
        "seconds": seconds,
        "flipset_seconds": flipset_seconds,
    }
    Path(output).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
