"""Fills a template. Every value is escaped, so users' text stays text."""

from typing import Any

import jinja2

from after_tf.reports.wording import interval, metric_name, number, signed

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("after_tf.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters.update(
    number=number,
    signed=signed,
    interval=interval,
    metric_name=metric_name,
    thousands="{:,}".format,
)


def render_page(template: str, **values: Any) -> str:
    """The page as a string that UTF-8 can hold: half of a surrogate pair becomes `?`."""
    return _ENVIRONMENT.get_template(template).render(values).encode(errors="replace").decode()
