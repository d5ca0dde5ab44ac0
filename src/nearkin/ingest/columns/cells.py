"""Moved."""

from nearkin.ingest.columns.parsing import NO_NUMBER as NO_NUMBER  # SHIM
from nearkin.ingest.columns.parsing import as_ids as as_ids  # SHIM
from nearkin.ingest.columns.parsing import as_names as as_names  # SHIM
from nearkin.ingest.columns.parsing import as_words as as_words  # SHIM
from nearkin.ingest.columns.parsing import blank_rows as blank_rows  # SHIM
from nearkin.ingest.columns.parsing import checked_numbers as checked_numbers  # SHIM
from nearkin.ingest.columns.parsing import clean as clean  # SHIM
from nearkin.ingest.columns.parsing import decimal_mark as decimal_mark  # SHIM
from nearkin.ingest.columns.parsing import folded as folded  # SHIM
from nearkin.ingest.columns.parsing import has_digit as has_digit  # SHIM
from nearkin.ingest.columns.parsing import has_numbers as has_numbers  # SHIM
from nearkin.ingest.columns.parsing import is_blank as is_blank  # SHIM
from nearkin.ingest.columns.parsing import is_number as is_number  # SHIM
from nearkin.ingest.columns.parsing import is_text as is_text  # SHIM
from nearkin.ingest.columns.parsing import is_word as is_word  # SHIM
from nearkin.ingest.columns.parsing import natural_order as natural_order  # SHIM
from nearkin.ingest.columns.parsing import number as number  # SHIM
from nearkin.ingest.columns.parsing import numbers_or_words as numbers_or_words  # SHIM
from nearkin.ingest.columns.parsing import parse_numbers as parse_numbers  # SHIM
from nearkin.ingest.columns.parsing import text_positions as text_positions  # SHIM
from nearkin.ingest.columns.parsing import without_missing as without_missing  # SHIM
