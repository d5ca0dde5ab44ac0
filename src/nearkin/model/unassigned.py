"""Moved to model/assignment.py."""

from nearkin.model.assignment import ASSIGNED as ASSIGNED  # SHIM
from nearkin.model.assignment import ISOLATED as ISOLATED  # SHIM
from nearkin.model.assignment import NO_VALUES as NO_VALUES  # SHIM
from nearkin.model.assignment import REASONS as REASONS  # SHIM
from nearkin.model.assignment import UNLIKE as UNLIKE  # SHIM
from nearkin.model.assignment import UNTIED as UNTIED  # SHIM
from nearkin.model.assignment import has_values as has_values  # SHIM
from nearkin.model.assignment import lacking_evidence as lacking_evidence  # SHIM
from nearkin.model.assignment import observed_shares as observed_shares  # SHIM
