from typing import Any, Protocol

from django import template
from django.template.loader import render_to_string

register = template.Library()


class Drawable(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def template(self) -> str: ...

    def layout(self) -> dict[str, Any]: ...


@register.simple_tag
def chart(drawing: Drawable) -> str:
    """Without a heading: its title names it only to a screen reader."""
    return render_to_string(drawing.template, {"chart": drawing} | drawing.layout())
