import re
from datetime import date, time, timedelta
from typing import Any

from apps.core import clock
from apps.estate.models import Package, Terminal
from apps.investigations.scope.subject import NeedsInput, Scope

KEYS = {
    "serial_number": r"(?:terminal|sn) (\d{9,})",
    "mid": r"(?:merchant|mid) (\d+)",
    "tid": r"tid (\d+)",
    "rrn": r"rrn (\d+)",
    "auth_number": r"auth code (\d+)",
    "stan": r"stan (\d+)",
    "invoice_number": r"invoice (\d+)",
    "core_id": r"core transaction (\d+)",
    "package_id": r"package (\d+)",
    "template_id": r"template (\d+)",
    "rule_id": r"rule (\d+)",
}
KINDS = {
    "txn": "rrn|auth code|invoice|stan |core transaction",
    "changes": "what changed",
    "lookup.kyc": "kyc",
    "lookup.mdr": "mdr",
    "offline": "offline|outage",
    "rollout": "rollout|install",
    "push": "push|latest",
    "sla": "sla|settlement late",
    "risk": "risk",
    "payments": "declin|qr",
}
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def parse_question(question: str, earlier: Scope | None = None) -> Scope:
    """A follow-up keeps whatever of the `earlier` scope it does not restate."""
    text = question.lower()
    keys: dict[str, Any] = {name: found[1] for name, key in KEYS.items() if (found := re.search(key, text))}
    scope = Scope(kind=next((kind for kind, cue in KINDS.items() if re.search(cue, text)), None), **keys)
    if not scope.kind:
        raise NeedsInput("What would you like to know? Name a terminal, a payment, a merchant or an area, and a time.")
    for area in Terminal.objects.values_list("area", flat=True).distinct():
        if area and re.search(rf"\b{re.escape(area.lower())}\b", text):
            scope.segment = {"area": area}
    if version := re.search(r"\bv(\d[\d.]*\d)", text):
        scope.package_id = Package.objects.filter(version=version[1]).values_list("id", flat=True).first()
    if scope.kind == "push":
        scope.config_type = "emv_config" if "emv" in text else "parameter" if "param" in text else None
    day = _day(text)
    if day and scope.kind == "sla":
        scope.settlement_date = day - timedelta(days=1)
        scope.checkpoint = "recon" if "recon" in text else "mis_approved" if "approval" in text else None
    elif day:
        times = [clock.at(day, time.fromisoformat(hour)) for hour in re.findall(r"\d\d:\d\d", text)]
        scope.start, scope.end = times if len(times) == 2 else clock.day_bounds(day)
        if len(times) == 1:
            scope.focus, scope.start, scope.end = times[0], times[0] - timedelta(hours=1), times[0] + timedelta(hours=1)
    return scope


def _day(text: str) -> date | None:
    if found := re.search(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(found[0])
    if found := re.search(rf"\b(\d\d?) ({'|'.join(MONTHS)})[a-z]*(?: (\d{{4}}))?", text):
        day = date(int(found[3] or clock.today().year), MONTHS.index(found[2]) + 1, int(found[1]))
        return day if found[3] or day <= clock.today() else day.replace(year=day.year - 1)
    return None
