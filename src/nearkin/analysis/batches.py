"""Moved to artefacts.py."""

from nearkin.analysis.artefacts import batch_effects as batch_effects  # SHIM
