"""Keys as cells of a TSV file, which stay text in a spreadsheet."""

import re

from fastvec.contents import Key

_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")
# A spreadsheet would run a formula, read on to a closing quote, or rewrite a number or a date.
# The projector would skip a blank line, and so give each later vector the wrong label.
_NOT_TEXT = re.compile(r'\s*([-+=@"＝＋－＠].*)?|(?!(0|[1-9][0-9]{0,10})$)\.?[0-9][-+0-9.,:/%eE]*')


def as_cell(key: Key) -> str:
    text = _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(key))
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text
