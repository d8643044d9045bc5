"""A MkDocs hook for links to files outside docs/, which work in the repository but have no page on the site."""

import logging
import re
from pathlib import Path

log = logging.getLogger("mkdocs.hooks.links")
LINK = re.compile(r"\[([^\]]+)\]\((\.\./[^)#]+)(?:#[^)]*)?\)")


def on_page_markdown(markdown, page, config, files):
    """Keep only the text of such a link. A missing file is a warning, which fails a strict build."""

    def replace(link):
        target = (Path(page.file.abs_src_path).parent / link[2]).resolve()
        if target.is_relative_to(Path(config.docs_dir).resolve()):
            return link[0]
        if not target.exists():
            log.warning("%s links to %s, which does not exist.", page.file.src_uri, link[2])
        return link[1]

    return LINK.sub(replace, markdown)
