"""Moved to methods.training.loop."""

from nearkin.methods.training.loop import Ranks as Ranks  # SHIM
from nearkin.methods.training.loop import resolve_device as resolve_device  # SHIM
