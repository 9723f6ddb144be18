"""The HTML templates of all packages."""

from collections.abc import Iterable
from importlib.resources.abc import Traversable
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from barncast_services.charts.panels import STYLE_CSS

TEMPLATES = Environment(
    loader=PackageLoader("barncast_services", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def write_page(path: Path, template: str, scripts: Iterable[Traversable], **context: object) -> None:
    """With its style and scripts inside, so that it opens without a network."""
    texts = [script.read_text("utf-8") for script in scripts]
    page = TEMPLATES.get_template(template).render(context, style=STYLE_CSS.read_text("utf-8"), scripts=texts)
    path.write_text(page, "utf-8", "replace")
