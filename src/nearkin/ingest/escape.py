"""The one reversible escape that keeps a user's text from running as a spreadsheet formula.

Text that a spreadsheet would evaluate gets an apostrophe in front. So does such text behind any
number of apostrophes, which is what makes the escape reversible. All other text is unchanged.
"""

import re

_FORMULA = re.compile(r"'*(?:[\t\r\n]| *[=+\-@])")


def escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescape(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text
