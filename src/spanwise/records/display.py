"""How things show in a notebook. Everything is escaped, since names and labels come from users' files."""

from collections.abc import Iterable
from html import escape

import pandas as pd

MOST_ROWS = 20


def notebook_html(title: str, table: pd.DataFrame | dict[str, str], notes: Iterable[str] = ()) -> str:
    """A title over a table, or over named facts, with notes beneath."""
    if isinstance(table, dict):
        cell = 'style="text-align: left"'
        rows = (
            f"<tr><th {cell}>{escape(name)}</th><td {cell}>{escape(fact)}</td></tr>" for name, fact in table.items()
        )
        body = f"<table>{''.join(rows)}</table>"
    else:
        body = table.to_html(max_rows=MOST_ROWS, border=0, na_rep="", float_format=_number)
    remarks = "".join(f"<li>{escape(note)}</li>" for note in notes)
    # The classes keep MathJax from reading a $ in a name.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto"><p><strong>{escape(title)}</strong></p>'
        f"{body}{f'<ul>{remarks}</ul>' if remarks else ''}</div>"
    )


def _number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 10 else f"{value:.2f}".rstrip("0").rstrip(".")
