"""Puts a fault into the demo that is running, from another process."""

from collections.abc import Mapping

import httpx

from apps.core import wording
from apps.simulator.live.faults.catalogue import KINDS

URL_VARIABLE, TOKEN_VARIABLE = "TILLWATCH_FAULTS_URL", "TILLWATCH_FAULTS_TOKEN"


class NotInjected(Exception):
    pass


def inject(fault: str, environment: Mapping[str, str] | None) -> str:
    """Says what it struck. `environment` is that of the demo's portal."""
    if fault not in KINDS:
        raise NotInjected(f"There is no fault called {fault!r}. `bin/demo inject` lists them.")
    if not environment or URL_VARIABLE not in environment:
        raise NotInjected("No demo is running. Start one with bin/demo, and wait for its address.")
    try:
        headers = {"Authorization": f"Bearer {environment[TOKEN_VARIABLE]}"}
        reply = httpx.post(f"{environment[URL_VARIABLE]}/{fault}", headers=headers, trust_env=False, timeout=30)
        done = reply.raise_for_status().json()
    except httpx.HTTPError:
        raise NotInjected("The demo's estate is not answering. Try again shortly.") from None
    serials = done["serials"]
    facts = [wording.count(len(serials), "terminal")] if len(serials) > 1 else [f"terminal {each}" for each in serials]
    facts += [f"{name.replace('_', ' ')} {value}" for name, value in done["culprit"].items()]
    return f"Injected {fault}{': ' * bool(facts)}{', '.join(facts)}. {KINDS[fault].summary}"
