"""The command. Its modules import the library only once a command runs, to keep --help quick."""

from nearkin.cli.app import main

__all__ = ["main"]
