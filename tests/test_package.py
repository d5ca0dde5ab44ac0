"""The sdist, and the wheel that is built from it, hold the whole product."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from sklearn.datasets import load_iris

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_under(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


def test_the_built_package_is_whole_and_runs_without_the_extras(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    (sdist,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    assert {"LICENSE", "README.md", "check", "run", "scripts/setup.sh"} <= in_sdist
    assert not any(name.startswith((".venv/", "benchmarks/cache/")) for name in in_sdist)
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert in_wheel == files_under(ROOT / "src")

    # The dependencies are this environment's, but for the extras, which are made to fail.
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "-t", site, wheel)
    for extra in ("torch", "anndata", "mudata", "dask", "zarr", "sentence_transformers"):
        (site / f"{extra}.py").write_text("raise ModuleNotFoundError(name=__name__)")
    installed = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert python("-c", "import nearkin; print(nearkin.__file__)", **installed).startswith(
        str(site)
    )
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    arguments = ["views", "iris.csv", "-k", "3", "--label-column", "target", "--json"]
    run = json.loads(python(site / "bin/nearkin", *arguments, **installed))
    assert run["scores"]["acc"] > 0.6
    assert {"clusters.csv", "model.nearkin", "report.html"} <= files_under(tmp_path / "out")
