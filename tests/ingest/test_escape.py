import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nearkin.ingest.escape import escape, unescape


@pytest.mark.parametrize("text", ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "'=1"])
def test_a_formula_gets_an_apostrophe(text):
    assert escape(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "007", "TCGA-A1", "<script>", "'tis", "a=b", "5'-UTR"])
def test_other_text_is_unchanged_both_ways(text):
    assert escape(text) == unescape(text) == text


@given(st.text("'=+-@ \t\ra1", max_size=6))
@example("''=")
def test_the_escape_is_reversible_and_leaves_no_formula(text):
    assert unescape(escape(text)) == text
    assert not escape(text).lstrip(" ").startswith(tuple("=+-@\t\r"))
