"""The project's Markdown pages, and their fenced blocks."""

import re

from tests.support.needs import ROOT

FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/*.md", "examples/*.md")
    for path in sorted(ROOT.glob(pattern))
}


def blocks(*languages):
    """The text of each block, by its page and line."""
    return {
        f"{name}:{text.count(chr(10), 0, fence.start()) + 1}": fence[2]
        for name, text in PAGES.items()
        for fence in FENCE.finditer(text)
        if fence[1] in languages
    }
