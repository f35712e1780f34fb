"""A page's form, as a browser would send it untouched."""

import re
from html import unescape


def _attributes(tag):
    return {name: unescape(value) for name, value in re.findall(r'([\w-]+)(?:="([^"]*)")?', tag)}


def fields_of(response, containing='_form"'):
    form = next(each for each in re.findall(r"<form.*?</form>", response.text, re.DOTALL) if containing in each)
    fields = {}
    for found in map(_attributes, re.findall(r"<input\s([^>]*)>", form)):
        if "name" in found and (found.get("type") not in ("checkbox", "radio") or "checked" in found):
            fields[found["name"]] = found.get("value", "on" if "checked" in found else "")
    for tag, options in re.findall(r"<select\s([^>]*)>(.*?)</select>", form, re.DOTALL):
        chosen = re.search(r'<option value="([^"]*)"[^>]* selected', options)
        fields[_attributes(tag)["name"]] = unescape(chosen[1]) if chosen else ""
    for tag, text in re.findall(r"<textarea\s([^>]*)>\n?(.*?)</textarea>", form, re.DOTALL):
        fields[_attributes(tag)["name"]] = unescape(text)
    return fields
