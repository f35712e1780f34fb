"""Which words are everyday ones, and so no name; and which are slips of the keyboard."""

from functools import lru_cache
from pathlib import Path

ORDINARY = frozenset(Path(__file__).with_name("ordinary_words.txt").read_text("utf-8").split())
ENDINGS = (("s", ""), ("es", ""), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("ly", ""), ("ies", "y"))

# The words that carry meaning, so that a slip in one is worth mending. Of two equally near, the earlier wins.
KEYWORDS = """
terminal terminals merchant merchants serial invoice transaction transactions payment payments reference approval
authorisation offline online outage outages disconnected disconnect dropped dropping heartbeat unreachable silent
parameter parameters params config configuration template version latest update updates upgrade package rollout install
installing installed download downloads application firmware failing failed failure failures settlement settled
reconciliation recon exception exceptions breached delayed checkpoint payout declined declines timeout timeouts stuck
changed changes status profile carrier between around yesterday today tonight morning afternoon evening midnight night
hours minutes since until january february march april august september october november december monday tuesday
wednesday thursday friday saturday sunday push area rule risk trace late down dark last week paid auth
""".split()  # noqa: SIM905
SHORTHAND = {
    **dict.fromkeys(("yday", "yest", "ystd", "ystrdy", "ytd"), "yesterday"),
    **dict.fromkeys(("txns", "trx", "trxn", "tran", "trans", "tranx"), "txn"),
    **dict.fromkeys(("cfg", "conf"), "config"),
    **dict.fromkeys(("btw", "btwn", "betw"), "between"),
    **dict.fromkeys(("stlmt", "settlmt", "sttlmnt"), "settlement"),
    **dict.fromkeys(("pmt", "pymt", "pmnt"), "payment"),
    **dict.fromkeys(("tmpl", "tpl"), "template"),
    **dict.fromkeys(("parms", "prams", "parm"), "params"),
    **dict.fromkeys(("tdy", "tday"), "today"),
}
SHORTHAND |= {"nite": "night", "tonite": "tonight", "morn": "morning", "arvo": "afternoon", "eve": "evening"}
SHORTHAND |= {"merch": "merchant", "pkg": "package", "rnn": "rrn", "thru": "through", "abt": "about", "arnd": "around"}


def is_ordinary(word: str) -> bool:
    if word in ORDINARY or (len(word) == 1 and word.isascii()) or word[0].isdigit():
        return True
    stems = [word.removesuffix(ending) + tail for ending, tail in ENDINGS if word.endswith(ending)]
    undoubled = [stem[:-1] for stem in stems if stem[-1:] == stem[-2:-1] and not word.endswith("s")]
    return any(len(stem) > 2 and stem in ORDINARY for stem in stems + undoubled)


def within_slips(typed: str, meant: str, slips: int) -> bool:
    """A slip is a letter added, lost, changed or swapped with the next."""
    if typed == meant or not slips or abs(len(typed) - len(meant)) > slips:
        return typed == meant
    same = next((n for n, (a, b) in enumerate(zip(typed, meant, strict=False)) if a != b), min(len(typed), len(meant)))
    typed, meant = typed[same:], meant[same:]
    rests = [(typed[1:], meant[1:]), (typed[1:], meant), (typed, meant[1:])]
    if typed[:2] == meant[1::-1]:
        rests.append((typed[2:], meant[2:]))
    return any(within_slips(*rest, slips - 1) for rest in rests)


@lru_cache(maxsize=4096)
def respelt(word: str) -> str:
    if word in SHORTHAND:
        return SHORTHAND[word]
    if len(word) < 4 or word in ORDINARY:
        return word
    stems = ((word.removesuffix(ending), ending) for ending in ("ing", "ed") if word.endswith(ending))
    mended = (keyword + ending for stem, ending in stems if (keyword := _keyword_near(stem)))
    return _keyword_near(word) or (word if is_ordinary(word) else next(mended, word))


def _keyword_near(word: str) -> str | None:
    alike = [keyword for keyword in KEYWORDS if keyword[0] == word[:1]]
    for slips, shortest in ((1, 6), (2, 9)):
        for keyword in alike:
            # One changed letter turns a short word into another word, so there only a swap counts.
            sure = len(keyword) >= shortest or (slips == 1 and sorted(word) == sorted(keyword))
            if sure and within_slips(word, keyword, slips) and (not is_ordinary(word) or len(word) < len(keyword) > 6):
                return keyword if slips == 1 or not is_ordinary(word) else None
    return None
