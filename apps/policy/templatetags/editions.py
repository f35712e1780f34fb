from django import template
from django.db.models import Model
from django.utils.html import format_html

from apps.policy.edit_log import edition_of

register = template.Library()


@register.simple_tag(takes_context=True)
def edition_field(context: template.RequestContext, row: Model) -> str:
    """A form that comes back with a fault keeps the edition that it was first shown."""
    edition = context.request.POST.get("edition") or edition_of(row)
    return format_html('<input type="hidden" name="edition" value="{}">', edition)
