"""MkDocs hooks that bring the README, the changelog and the examples into the site.

Links in the Markdown are written for a checkout, so that they work without the site. Here they are
pointed at the site's pages instead.
"""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(path.relative_to(ROOT) for path in ROOT.glob("examples/*.py"))

# The pages for files outside docs/, by their paths in the checkout.
PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    **{path.as_posix(): path.with_suffix(".md").as_posix() for path in EXAMPLES},
}
SOURCES = {page: source for source, page in PAGES.items()}


def on_files(files: Files, config: MkDocsConfig) -> None:
    for source, page in PAGES.items():
        text = (ROOT / source).read_text("utf-8")
        if source.endswith(".py"):
            text = f"# {source}\n\n```python\n{text}```\n"
        files.append(File.generated(config, page, content=text))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    uri = page.file.src_uri
    folder = posixpath.dirname(SOURCES.get(uri, f"docs/{uri}"))

    def relink(link: re.Match[str]) -> str:
        text, path, anchor = link.groups()
        target = posixpath.normpath(posixpath.join(folder, path))
        if not (ROOT / target).exists():
            return link[0]  # MkDocs reports it.
        if target not in PAGES and not target.startswith("docs/"):
            return text  # Source code that the site leaves out.
        target = PAGES.get(target, target.removeprefix("docs/"))
        return f"[{text}]({posixpath.relpath(target, posixpath.dirname(uri) or '.')}{anchor})"

    # GitHub needs a pipe in a table's code to be escaped, and MkDocs would show the backslash.
    markdown = re.sub(r"(?m)^\|.*", lambda row: row[0].replace(r"\|", "|"), markdown)
    return re.sub(r"\[([^\[\]]+)\]\(([\w./-]+)(#[\w-]+|)\)", relink, markdown)
