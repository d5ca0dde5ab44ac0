"""The trained methods: checkpoints and several processes."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from rich.progress import Progress

from nearkin.methods.active.model import FAST, PRESETS

pytestmark = pytest.mark.sweep

pytest.importorskip("torch")

ACTIVE = (
    "views rna.csv protein.csv -k 3 --method active "
    "--set stage_one_epochs=4 --set stage_two_epochs=2 --set fine_tune_epochs=2"
)
CCGC = (
    "graph edges.csv --features nodes.csv -k 3 --method ccgc "
    "--set warmup_epochs=4 --set guided_epochs=4 --set n_restarts=1"
)


@pytest.mark.parametrize(
    ("line", "files"), [(ACTIVE, "tables"), (CCGC, "network")], ids=["active", "ccgc"]
)
@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_result(nearkin, request, monkeypatch, line, files):
    request.getfixturevalue(files)
    monkeypatch.setitem(PRESETS, "fast", replace(FAST, steps_per_epoch=2))
    monkeypatch.setattr("nearkin.methods.training.session.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("nearkin.methods.training.session.monotonic", lambda: 0)
    nearkin(f"{line} -o whole")
    assert "Losses in training" in Path("whole/report.html").read_text(encoding="utf-8")

    def stop(bar, task, completed=None, **_):
        if completed == 6:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Progress, "update", stop)
        nearkin(line, status=130)
    assert [path.name for path in Path("out").iterdir()] == ["training.checkpoint"]

    epochs = []
    monkeypatch.setattr(Progress, "update", lambda *_, **changes: epochs.append(changes))
    nearkin(f"{line} --resume --no-report")
    assert [update["completed"] for update in epochs if "completed" in update] == [7, 8]
    assert Path("out/embedding.csv").read_text() == Path("whole/embedding.csv").read_text()
    assert not Path("out/training.checkpoint").exists()


@pytest.mark.slow
def test_under_torchrun_one_rank_prints_and_writes(network):
    launch = "-m torch.distributed.run --nproc-per-node 2 --standalone --local-addr 127.0.0.1"
    command = [sys.executable, *f"{launch} -m nearkin {CCGC} --no-report --json".split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(Path("out/run.json").read_text())
    assert done.stderr.count("Read 90 nodes") == 1


def test_other_ranks_leave_the_default_method_to_the_first(nearkin, tables, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "a run")
    printed = nearkin("views rna.csv protein.csv --json")
    assert printed.out == printed.err == "" and not Path("out").exists()
