"""Moved to runs.py."""

from nearkin.evaluation.runs import format_summary as format_summary  # SHIM
from nearkin.evaluation.runs import summarize as summarize  # SHIM
