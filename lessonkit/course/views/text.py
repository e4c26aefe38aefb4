"""Keep a model's or a file's text as text, whatever it holds."""

import html
import re

# Control characters, marks that reorder a line, and halves of a surrogate pair.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that would act on the page instead of showing on it."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def escape(text: str) -> str:
    return html.escape(printable(text))


def block(text: str, kind: str = "") -> str:
    """MathJax leaves `pre` alone. The first line end is the one that HTML drops."""
    return f'<pre class="lk-text {kind}">\n{escape(text)}</pre>'


def clip(text: str, width: int = 96) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
