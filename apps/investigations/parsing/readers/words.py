"""Which words are everyday ones, and so no name; and which are slips of the keyboard."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from apps.investigations.scope.spelling import within_slips

ORDINARY = frozenset(Path(__file__).with_name("ordinary_words.txt").read_text("utf-8").split())
ENDINGS = (("s", ""), ("es", ""), ("ed", ""), ("ed", "e"), ("ing", ""), ("ing", "e"), ("ly", ""), ("ies", "y"))
KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "aeiouy", "iy", "ae", "ei")  # and vowels that sound alike

# What the readers of dates and numbers look for. With the lexicon's words, these are the ones worth mending.
KEYWORDS = """
terminal terminals merchant merchants serial invoice transaction transactions payment payments reference approval
between around yesterday today tonight morning afternoon evening midnight night hours minutes since until january
february march april august september october november december monday tuesday wednesday thursday friday saturday
sunday area rule last week weeks month months days auth template package firmware before after than more over under
dirhams weekend trailing rolling
""".split()  # noqa: SIM905
_SHORT_FOR = {
    "yesterday": "yday yest ystd ystrdy yesty ystrday ydy",
    "txn": "trx trxn tran trans tranx tx",
    "txns": "trxns trxs txs",
    "config": "cfg conf",
    "between": "btw btwn betw",
    "settlement": "stlmt settlmt sttlmnt",
    "payment": "pmt pymt pmnt pymnt",
    "payments": "pmts pymts pmnts pymnts",
    "template": "tmpl tpl",
    "params": "parms prams parm",
    "today": "tdy tday",
    "night": "nite",
    "tonight": "tonite",
    "morning": "morn",
    "afternoon": "arvo",
    "evening": "eve",
    "merchant": "merch mrch mrchnt",
    "merchants": "merchs merches mrchnts",
    "package": "pkg",
    "rrn": "rnn",
    "through": "thru",
    "about": "abt",
    "around": "arnd",
    "what": "wat wht wot whta",
    "whats": "wats wots",
    "which": "wich whch",
    "how": "hw hwo",
    "many": "mny meny",
    "much": "mch",
    "last": "lst",
    "week": "wk wek weel wekk",
    "weeks": "wks",
    "did": "dd dod",
    "who": "woh",
    "why": "wy whi wyh",
    "area": "ara",
    "risk": "rsk",
    "hits": "hts",
    "sales": "sals sles",
    "hold": "hld",
    "rate": "rte",
    "open": "opn",
    "late": "lat",
    "nov": "nvo",
    "with": "wth wit",
    "this": "ths tihs",
    "now": "nw",
    "amount": "amnt amt",
    "battery": "batt",
    "please": "plss plzz",
    "month": "mth mnth mounth",
    "were": "wer",
    "where": "wher whr",
    "was": "wuz ws",
    "the": "teh hte",
    "and": "adn nd",
    "for": "fro fr",
    "from": "frm",
    "list": "lsit",
    "show": "shw sho",
    "total": "ttl totl tot",
    "have": "hav hv",
    "are": "aer",
    "wifi": "wify wfi",
    "how many": "howmany",
    "how much": "howmuch",
    "top": "tpo",
    "paid": "payed",
    "exceptions": "excs excpns",
}
SHORTHAND = {short: word for word, shorts in _SHORT_FOR.items() for short in shorts.split()}


def stems_of(word: str) -> list[str]:
    stems = [word.removesuffix(ending) + tail for ending, tail in ENDINGS if word.endswith(ending)]
    undoubled = [stem[:-1] for stem in stems if stem[-1:] == stem[-2:-1] and not word.endswith("s")]
    return [stem for stem in stems + undoubled if len(stem) > 2]


def is_ordinary(word: str) -> bool:
    if word in ORDINARY or (len(word) == 1 and word.isascii()) or word[0].isdigit():
        return True
    return any(stem in ORDINARY for stem in stems_of(word))


def respelt(word: str, known: Collection[str]) -> str:
    """The one `known` word that `word` is a slip for, or else `word`."""
    if word in SHORTHAND:
        return SHORTHAND[word]
    if len(word) < 4 or word in ORDINARY or word in known or word in KEYWORDS:
        return word
    nearest = _nearest(word, known)
    is_a_slip = nearest == word or _has_lost_a_double(word, nearest) or word not in _english()
    return nearest if is_a_slip else word


@cache
def _english() -> frozenset[str]:
    """A word of the language is no slip: "exceeding" must never be read as "excluding"."""
    from spellchecker import SpellChecker  # slow to load, and needed only for a word that is about to be changed

    counts = SpellChecker(distance=1).word_frequency.dictionary
    rarest = min(counts.values())  # given to those never seen in use, which are likelier typed by mistake
    return frozenset(word for word, count in counts.items() if count > rarest)


def _nearest(word: str, known: Collection[str]) -> str:
    if (
        (not is_ordinary(word) or (word.endswith("es") and word[:-1] not in ORDINARY and word[-3] not in "shxi"))
        and word[:-1] not in known
        and (
            swapped := [
                each
                for each in known
                if sorted(each) == sorted(word) and each[0] == word[0] and within_slips(word, each, 1)
            ]
        )
    ):
        return min(swapped)
    is_a_word = is_ordinary(word) or any(stem in known for stem in stems_of(word))
    alike = [each for each in (*KEYWORDS, *sorted(known)) if each[0] == word[0] or each[:2] == word[1::-1]]
    if is_a_word:  # as "droped" is, by its ending
        return next((each for each in alike if len(each) > 6 and _has_lost_a_double(word, each)), word)
    near = [each for each in alike if _is_one_slip(word, each)]
    near = near or [each for each in alike if len(each) >= 8 <= len(word) + 1 and within_slips(word, each, 2)]
    likeliest = min(near, key=lambda each: (sorted(each) != sorted(word), len(each) <= len(word)), default=None)
    stems = ((word.removesuffix(ending), ending) for ending in ("ing", "ed", "s") if word.endswith(ending))
    mended = (each + ending for stem, ending in stems for each in alike if len(stem) > 4 and _is_one_slip(stem, each))
    return likeliest or next(mended, word)


def _has_lost_a_double(typed: str, meant: str) -> bool:
    return any(meant[:n] + meant[n + 1 :] == typed for n in range(1, len(meant)) if meant[n] == meant[n - 1])


def _is_one_slip(typed: str, meant: str) -> bool:
    """One changed letter turns a short word into another word, so there only the likeliest slips count."""
    if not within_slips(typed, meant, 1):
        return False
    if len(meant) >= 6 or sorted(typed) == sorted(meant) or _has_lost_a_double(meant, typed):
        return True
    if len(typed) != len(meant):
        return len(meant) == 5 and len(typed) == 4
    changed = next(a + b for a, b in zip(typed, meant, strict=True) if a != b)
    return len(meant) == 5 and any(changed in row or changed[::-1] in row for row in KEY_ROWS)
