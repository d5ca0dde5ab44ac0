"""Moved to methods.ccgc.model."""

from nearkin.methods.ccgc.model import FAST as FAST  # SHIM
from nearkin.methods.ccgc.model import PAPER as PAPER  # SHIM
from nearkin.methods.ccgc.model import PRESETS as PRESETS  # SHIM
from nearkin.methods.ccgc.model import Settings as Settings  # SHIM
