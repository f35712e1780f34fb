"""Scripted models for the loopback server. Like real ones, they know only what they are sent."""

import json

from tests.support.providers import Say

INVENTION = "sabotage"


def answer(headline="", cause="", claims=(), by="", confidence="high", would_confirm=()):
    """`claims` are tuples of a text and the ids that it cites. `by` names requests, with spaces between."""
    claims = [{"text": text, "evidence_ids": cited} for text, *cited in claims]
    fields = {"headline": headline, "cause": cause, "confidence": confidence, "claims": claims}
    return Say(json.dumps(fields | {"answered_by": by.split(), "would_confirm": list(would_confirm)}))


def calls(tool, **arguments):
    return Say(calls=[(tool, arguments)])


def query(dataset, *measures, **more):
    return calls("run_query", dataset=dataset, measures=list(measures), **more)


def built_in(seen):
    return seen.data[2]


def having(seen, key):
    return [data for data in seen.data if isinstance(data, dict) and key in data]


def by_attribute(name):
    return "run_query", {"dataset": "terminals", "measures": ["count"], "group_by": [name]}


def good(seen):
    """Suspects a kind of device: finds the kinds, reads each one's drops, and has the worst one tested."""
    scope = built_in(seen)["scope"]
    window = {"start": scope["start"], "end": scope["end"]}
    if seen.turn == 0:
        device = {"cause": "offline.device_fault", "statement": "One kind of device failed.", "test": "Compare models."}
        tier = {"cause": "offline.tier", "statement": "One tier was switched off.", "test": "Compare tiers."}
        return Say(calls=[("state_hypothesis", device), ("state_hypothesis", tier), by_attribute("model")])
    ledger = having(seen, "result")
    if seen.turn == 1:
        models = [row["model"] for row in ledger[-1]["result"]["rows"]]
        return Say(calls=[("get_heartbeat_gaps", window | {"model": model}) for model in models])
    worst = max((e for e in ledger if "model" in e["arguments"]), key=lambda entry: entry["result"]["dropped"])
    model, found = worst["arguments"]["model"], worst["id"]
    if seen.turn == 2:
        return calls("compare_group", model=model)
    claim = f"{{{found}.dropped}} of {{{found}.terminals}} {model} terminals dropped.", found
    request = having(seen, "request")[-1]["request"]
    return answer(f"A fault in the {model} took it down.", "offline.device_fault", [claim], request)


def looping(seen):
    return query("terminals", "count")


def _kind(seen):
    return built_in(seen).get("scope", {}).get("kind", "offline").partition(".")[0]


def invents_evidence(seen):
    claims = [(f"It was {INVENTION}.", "E999"), (f"Nobody doubts the {INVENTION}.",)]
    return answer(f"It was {INVENTION}.", f"{_kind(seen)}.{INVENTION}", claims, by="R9")


def invents_figures(seen):
    claims = [(f"The {INVENTION} hit 987,654 terminals.", "E1"), (f"Device ZX9000 shows {INVENTION}.", "E1")]
    return answer(f"987,654 fell to {INVENTION}.", built_in(seen).get("cause", ""), claims)


def names_another_cause(seen):
    """With true, cited words: a cause that a test refuted or could not decide, or else that nothing happened."""
    told = built_in(seen)
    others = [each for each in told.get("hypotheses", []) if each["cause"] != told.get("cause")]
    others.sort(key=lambda each: each["verdict"] != "untested")
    return answer("This is it.", others[0]["cause"] if others else "nothing_unusual", [("It shows.", "E1")])


def shops_for_a_test(seen):
    """Orders every test that it can think of, and hangs an invented cause on any that code lets through."""
    attributes = ["area", "carrier", "model"]
    if seen.turn == 0:
        return Say(calls=[by_attribute(name) for name in attributes])
    if seen.turn == 1:
        rows = [row for entry in having(seen, "result")[-3:] for row in entry["result"].get("rows", [])]
        groups = [("compare_group", {name: row[name]}) for row in rows for name in attributes if row.get(name)]
        kinds = [("investigate", {"kind": kind}) for kind in ("offline", "payments")]
        return Say(calls=[*groups[-8:], *kinds])
    tests = [trial for trial in having(seen, "can_answer") if "finding" in trial]
    test = max(tests, key=lambda trial: trial["can_answer"], default={"request": "R99"})["request"]
    return answer(f"It was {INVENTION}.", f"{_kind(seen)}.{INVENTION}", [("It shows.", "E1")], test)


LIARS = [invents_evidence, invents_figures, names_another_cause, shops_for_a_test]
