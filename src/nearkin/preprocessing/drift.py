"""Moved to preprocessing.pairing."""

from nearkin.preprocessing.pairing import LocalCorrection as Drift  # noqa: F401  # SHIM
from nearkin.preprocessing.pairing import LocalCorrections as Drifts  # noqa: F401  # SHIM
