"""Which of Tillwatch's words an unknown one probably stands for."""

import re
from collections.abc import Collection
from difflib import get_close_matches

# Words that mean much the same, whichever of them is ours in a given column.
ALIKE = [
    set(line.split())
    for line in (
        "online connected up alive active reachable on",
        "offline disconnected down dead inactive unreachable lost off",
        "success successful succeeded ok paid completed complete done acknowledged ack acked applied approved "
        "confirmed credited parsed processed loaded installed finished accepted authorised authorized acsc",
        "failed failure fail error errored rejected declined denied refused returned bounced nack nak discarded rjct",
        "pending queued waiting new created initiated available generated draft open received pdng",
        "sent transmitted delivered dispatched submitted",
        "hold held on_hold blocked frozen",
        "released cleared allowed",
        "confirmed fraud",
        "resolved closed fixed done",
        "matched reconciled",
        "unmatched unreconciled",
        "reversed voided void cancelled canceled",
        "running executing in_progress started active",
        "paused suspended halted",
        "rolled_back reverted",
        "pos card switch",
        "qr wallet",
        "true yes y t",
        "false no n f",
    )
]


def meaning_of(word: str, ours: Collection[str], unseen: Collection[str]) -> str | None:
    """Only if one fits. Those of ours that the column never holds are tried first."""
    plain = re.sub(r"[\s-]+", "_", word)
    alike = {other for group in ALIKE if plain in group for other in group} | {plain}
    for candidates in (unseen, ours):
        if fitting := [one for one in candidates if one.lower() in alike]:
            return fitting[0] if len(fitting) == 1 else None
    spelt = {one.lower(): one for one in unseen}
    close = get_close_matches(plain, spelt, cutoff=0.85)
    return spelt[close[0]] if len(close) == 1 and not plain.startswith(("un", "non", "not")) else None
