"""The HTML templates of all packages."""

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("barncast_services", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
