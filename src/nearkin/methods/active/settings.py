"""Moved to methods.active.model."""

from nearkin.methods.active.model import FAST as FAST  # SHIM
from nearkin.methods.active.model import PAPER as PAPER  # SHIM
from nearkin.methods.active.model import PRESETS as PRESETS  # SHIM
from nearkin.methods.active.model import Settings as Settings  # SHIM
