"""Checks that each relative link and #anchor in Markdown files leads somewhere.

`./dev lint` runs it from the repository's root, with the files as arguments.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path


def without_code_blocks(page: Path) -> str:
    """The page's text. Each line keeps its number."""
    return re.sub(r"(?ms)^ *```.*?^ *```", lambda m: "\n" * m[0].count("\n"), page.read_text())


def anchors(page: Path) -> Iterator[str]:
    """The anchors that GitHub gives the page's headings."""
    seen: Counter[str] = Counter()
    for heading in re.findall(r"(?m)^#+ +(.*)", without_code_blocks(page)):
        anchor = re.sub(r"\]\(.*?\)|[^\w -]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page: Path) -> Iterator[str]:
    text = without_code_blocks(page)
    # The first choice passes over inline code.
    for match in re.finditer(r"`[^`]*`|\]\(([^)\s]+)", text):
        link = match[1]
        if link is None or re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        line = text.count("\n", 0, match.start()) + 1
        if not target.exists():
            yield f"{page}:{line}: there is no file '{path}'"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"{page}:{line}: {target.name} has no heading for '#{anchor}'"


if __name__ == "__main__":
    errors = [error for name in sys.argv[1:] for error in broken_links(Path(name))]
    sys.exit("\n".join(errors) or None)
