"""Moved to flags.py."""

from nearkin.cli.flags import Printing as Printing  # SHIM
from nearkin.cli.flags import Text as Text  # SHIM
from nearkin.cli.flags import Texts as Texts  # SHIM
from nearkin.cli.flags import flag as flag  # SHIM
