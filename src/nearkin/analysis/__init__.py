"""What is asked of a result: markers, associations with a sample sheet, and survival."""

from nearkin.analysis.associations import find_associations
from nearkin.analysis.markers import find_markers
from nearkin.analysis.survival import Survival, compare_survival

__all__ = ["Survival", "compare_survival", "find_associations", "find_markers"]
