"""An order to act, which no question can carry out."""

import re
from collections.abc import Sequence

from apps.investigations.parsing.grammar import Role
from apps.investigations.parsing.readers.draft import Draft
from apps.investigations.parsing.symptoms import signs_in
from apps.investigations.parsing.terms import Term, sentences_of, terms_of
from apps.investigations.scope.subject import NeedsInput

ORDER = re.compile(
    r"(?:^|[.!?:,] )(?:(?:hi|hello|hey|ok|please|pls|plz|kindly|now|just|then|so|go ahead and|(?:can"
    r"|could|would|will) (?:you|u|we)"
    r"|i (?:need|want) (?:you )?to|we need to|let'?s)[, ]+)*"
    r"(?P<verb>release|unhold|lift|reboot|restart|reset|re-?push|push|re-?send|retry|re-?run|pause|resume|stop|halt|cancel"
    r"|roll ?back|revert|roll out|deploy|install|upgrade|update|refund|reverse|void|re-?pay|pay"
    r"|re-?issue|approve|reject|delete"
    r"|block|unblock|suspend|freeze|disable|enable|deactivate|activate|close|resolve|mark|change|set|lower|raise|increase"
    r"|reduce|turn (?:on|off)|switch (?:on|off)|quarantine|wipe|create|add|onboard|assign|dispatch|e-?mail"
    r"|notify|call(?! back)"
    r"|send (?:an?|the) \w+|transfer|put|clear|force|fix|terminate|rotate|write off|move|roll|arrange|book|(?:text"
    r"|alert|ping|warn) me)"
    r" (?=the |their |his |her |our |my |all |an? |this |that |these |those |them|it\b|when|if |every|¤|merchant"
    r"|terminal|hold|payout|to "
    r"|back|out |today|\w+ (?:on|for|to) )"
    r"(?!(?:history|status|log|rate|count|report|base|\w+s) (?:on|for|to) |(?:the|a) (?:list|number|count"
    r"|total|breakdown|report)|up\b|out (?:for|to|on|total)|to ¤+ (?:fail|stuck|keep))"
)


CANNOT_ACT = (
    "Tillwatch does not act on a question, "
    "and nothing was changed. An action is proposed from an incident or a report, "
    "and goes through approval. Holds, amounts, keys and users are changed only by people, in their own systems."
)


def refuse_an_order(draft: Draft, tokens: Sequence[Term], roles: set[Role]) -> None:
    if (order := ORDER.search(draft.text.rest)) and Role.WHY not in roles:
        sentence = next(each for each in sentences_of(tokens, Role.PAUSE) if each[-1].span[1] > order.start("verb"))
        is_polite = order.start("verb") > order.start() + 2
        troubles = [sign for sign in signs_in(sentence) if sign.kind is None and sign.span[0] > order.end()]
        is_a_report = any(
            not any(t.span[0] > sign.span[1] and t.role is Role.WORD for t in sentence[:99])
            or draft.text.rest[slice(*sign.span)].endswith("ing")
            for sign in troubles
        )
        if is_polite or not (is_a_report or {Role.COUNT, Role.RATE, Role.BY} & {t.role for t in terms_of(sentence)}):
            raise NeedsInput(CANNOT_ACT)
