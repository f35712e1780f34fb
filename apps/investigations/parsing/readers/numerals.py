"""Numbers written as words, where they name an hour, a day or a numbered thing rather than count."""

import re

CARDINALS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
ORDINALS = (
    "first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|eleventh|twelfth|thirteenth|fourteenth"
    "|fifteenth|sixteenth|seventeenth|eighteenth|nineteenth|twentieth"
)
FIGURES = {word: str(number) for number, word in enumerate(CARDINALS.split("|"), 1)}
FIGURES |= {word: f"{number}th" for number, word in enumerate(ORDINALS.split("|"), 1)}
FIGURES |= {"thirtieth": "30th", "thirty-first": "31st"}
FIGURES |= {f"twenty-{word}": f"{number}th" for number, word in enumerate(ORDINALS.split("|")[:9], 21)}

HOUR = rf"(?:{CARDINALS})"
DAY = rf"(?:(?:twenty[ -]|thirty[ -])?(?:{ORDINALS})|thirtieth)"
SPELT_OUT = re.compile(
    rf"\b(?:(?:area|zone|district|region|sector|rule|package|template|wave) {HOUR}"
    rf"|(?:between|from) {HOUR} (?:and|to|till?|until) (?:{HOUR}|noon|midnight)"
    rf"|(?:at|around|past|since) {HOUR}(?=\W*$|[,.?]| (?:on|in|yesterday|today|this|last)\b)"
    rf"|(?:half|quarter) (?:past|to) {HOUR}|{HOUR}(?= ?(?:[ap]m|o'? ?clock|at night|in the (?:morning|evening))\b)"
    rf"|the {DAY}(?=\W*$|[,.?]| (?:of|at|around|between|from)\b)|{DAY}(?= wave))\b"
)


def in_figures(phrase: str) -> str:
    hyphenated = re.sub(r"(twenty|thirty) ", r"\1-", phrase)
    return " ".join(FIGURES.get(word, word) for word in hyphenated.split())
