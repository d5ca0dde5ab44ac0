"""Moved to preprocessing.weighting."""

from nearkin.preprocessing.weighting import check_overlap as check_overlap  # SHIM
