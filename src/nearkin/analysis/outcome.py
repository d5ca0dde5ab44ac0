"""Moved to survival.py."""

from nearkin.analysis.survival import Outcome as Outcome  # SHIM
from nearkin.analysis.survival import read_outcome as read_outcome  # SHIM
