"""Help, flags and printing."""

import subprocess
import sys
import warnings

from typer.main import get_command

from nearkin.cli.app import app
from nearkin.cli.flags import Printing, parse_settings
from nearkin.cli.terminal import Terminal, table


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "nearkin", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "typer" in imported and "predict" in done.stdout
    assert not imported & {"torch", "sklearn", "pandas", "numpy", "plotly"}


def test_every_flag_has_help():
    for command in get_command(app).commands.values():
        assert [flag.name for flag in command.params if not flag.help] == []


def test_settings_are_json_or_text():
    given = ["a=3", "b=1e-3", "c=paper", "d=False", "e=None", 'f={"x": 2}', "g=x=y"]
    expected = [3, 0.001, "paper", False, None, {"x": 2}, "x=y"]
    assert parse_settings(given) == dict(zip("abcdefg", expected, strict=True))


def test_names_from_files_do_not_steer_the_terminal(capsys):
    name = "[/bold]:smile:\x1b[2J"
    Terminal(Printing(quiet=False, as_json=False)).result({}, name, table(["view"], [[name]]))
    assert capsys.readouterr().out.count("[/bold]:smile:\\x1b[2J") == 2


def test_a_terminal_gets_a_bar_on_stderr(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with Terminal(Printing(quiet=False, as_json=False)).step("fitting") as update:
        update(completed=1, total=4)
    out, err = capsys.readouterr()
    assert out == "" and "25%" in err


def test_warnings_about_the_data_are_said_once_and_kept(capsys):
    terminal = Terminal(Printing(quiet=True, as_json=False))
    with terminal.step("fitting"):
        warnings.warn("A thin overlap.", stacklevel=1)
        warnings.warn("A thin overlap.", stacklevel=1)
        warnings.warn("This function will be renamed.", FutureWarning, stacklevel=1)
    assert terminal.warnings == ["A thin overlap."]
    assert capsys.readouterr().err == "Warning: A thin overlap.\n"
