"""A file for each finished run, so that benchmarks resume and share their runs."""

import inspect
import json
import os
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import nearkin
from benchmarks.harness.runs import DONE, TIMED_OUT, Result, Run
from nearkin.persistence.archive import atomic_file


@dataclass(frozen=True)
class Cache:
    folder: Path
    threads: int

    def get(self, run: Run) -> Result | None:
        path = self._path(run)
        if not path.exists():
            return None
        result = json.loads(path.read_bytes())
        has_more_time = result["status"] == TIMED_OUT and (run.limit or 1e9) > result["limit"]
        return None if has_more_time else result

    def put(self, run: Run, result: Result) -> None:
        """Failures are not kept, so that they are tried again."""
        if result["status"] in (DONE, TIMED_OUT):
            self.folder.mkdir(parents=True, exist_ok=True)
            with atomic_file(self._path(run)) as path:
                path.write_text(json.dumps(result | {"limit": run.limit, "code": code_hash()}))

    def _path(self, run: Run) -> Path:
        task = f"{Path(inspect.getfile(run.task)).stem}.{run.task.__name__}"
        data = os.environ.get("NEARKIN_DATA")  # Generated data needs none.
        key = [data, str(run.case), run.method, run.seed, run.params, task]
        digest = sha256(json.dumps([*key, self.threads], sort_keys=True).encode()).hexdigest()
        return self.folder / f"{run.method}-{run.case.name}-{digest[:16]}.json"


def is_stale(run: Run, result: Result) -> bool:
    """Whether one of nearkin's methods gave the result, and their code has changed since."""
    return run.method in ("auto", "active", "ccgc") and result["code"] != code_hash()


@cache
def code_hash() -> str:
    package = Path(nearkin.__file__).parent
    layers = ("numerics", "preprocessing", "model", "methods", "estimators")
    files = sorted(path for layer in layers for path in (package / layer).rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
