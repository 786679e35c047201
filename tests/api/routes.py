"""Every route of the URL table, so that a new one is tested without being listed."""

from typing import NamedTuple

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize


class Route(NamedTuple):
    template: str  # "/api/jobs/%(id)s"
    parameters: list[str]
    methods: list[str]

    @property
    def name(self):
        return self.template % {parameter: f"{{{parameter}}}" for parameter in self.parameters}

    def filled(self, value):
        return self.template % dict.fromkeys(self.parameters, value)


def routes(patterns=None, prefix=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        regex = prefix + entry.pattern.regex.pattern.lstrip("^")
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, regex)
            continue
        view = getattr(entry.callback, "view_class", None)
        handled = [m for m in ("get", "post", "put", "patch", "delete") if hasattr(view, m)]
        template, parameters = normalize(regex)[0]
        yield Route(f"/{template}", parameters, [m.upper() for m in handled] or ["GET", "POST"])
