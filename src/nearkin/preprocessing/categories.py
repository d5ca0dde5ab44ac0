"""Moved to preprocessing.scaling."""

from nearkin.preprocessing.scaling import category_columns as category_columns  # SHIM
from nearkin.preprocessing.scaling import fields_of as fields_of  # SHIM
from nearkin.preprocessing.scaling import levels_of as levels_of  # SHIM
