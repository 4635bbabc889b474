"""Keeping users' text as text in each format."""

import csv
import io
import re
from collections.abc import Iterable

_LATEX_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the line break `\\`, these two would be read as its options
    "*": "{*}",
}


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def latex(text: str) -> str:
    return "".join(_LATEX_COMMANDS.get(c, f"\\{c}" if c in "&%$#_{}" else c) for c in text)


def markdown(text: str) -> str:
    # Between letters an underscore is already plain text.
    return re.sub(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    def cell(value: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if is_formula else value

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(cell, row) for row in rows)
    return buffer.getvalue()
