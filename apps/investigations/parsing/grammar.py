"""The words that shape a question, whatever it is about. The words for what it is about come from the datasets."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from apps.investigations.parsing.phrases import Phrasebook
from apps.queries.query import Step


class Role(Enum):
    FILLER = auto()  # changes no request
    VERB = auto()  # a filler that ends the subject of its sentence
    HAVING = auto()
    COUNT = auto()
    AMOUNT = auto()
    TOTAL = auto()
    AVERAGE = auto()
    SHARE = auto()
    RATE = auto()
    LIST = auto()
    WHICH = auto()
    WHAT = auto()
    ANY = auto()
    ALL = auto()
    WHEN = auto()
    WHY = auto()
    NOT = auto()  # of a verb or an adjective
    NO = auto()  # of a noun
    EXCEPT = auto()
    INCLUDING = auto()
    BY = auto()
    SORTED = auto()
    STEP = auto()
    PER_STEP = auto()
    TREND = auto()
    EXTREME = auto()
    DIRECTION = auto()
    AGAINST = auto()
    COMPARE = auto()
    AND = auto()
    OR = auto()
    PAUSE = auto()
    STOP = auto()
    TIMING = auto()  # belongs to a time, and is not understood without one
    NOW = auto()
    EVER = auto()
    THEY = auto()
    THAT = auto()
    OTHER = auto()
    ONLY = auto()
    ALSO = auto()  # opens a follow-up
    AFFECTED = auto()
    NOT_HELD = auto()
    # What the readers took.
    NAME = auto()
    NUMBER = auto()
    THRESHOLD = auto()
    TIME = auto()
    SHIFT = auto()
    WEEKDAYS = auto()
    # No part of the grammar.
    WORD = auto()


@dataclass(frozen=True)
class Extreme:
    """A superlative. `of` is what it ranks by when the question does not say."""

    is_highest: bool
    of: str = "size"  # size, number, time, length, change, faults, or merit, where what is highest may be the worst


EXTREMES = {
    Extreme(
        True
    ): "top, number (one|1), highest, largest, biggest, greatest, max, maximum, peak, leading, heaviest, strongest, "
    "most (valuable|expensive), priciest, (ranked|rank|ranking|league table|leaderboard), higher, larger, bigger, "
    "(led|leads) (on|in)",
    Extreme(False): "bottom, lowest, smallest, min, minimum, weakest, cheapest, lower, smaller",
    Extreme(
        True, "number"
    ): "most, more, most (often|frequent|frequently|common|commonly|popular|active|used|times|widespread), "
    "more (often|frequently), most (widely|commonly) (used|installed|deployed), "
    "commonest, busiest, busier, noisiest, main, the most of",
    Extreme(False, "number"): "fewest, least, fewer, less, least (often|frequent|frequently|common|active|used), "
    "quietest, rarest",
    Extreme(True, "time"): "latest, newest, most recent, most recently, last, last time, recent, recently",
    Extreme(False, "time"): "oldest, earliest, first",
    Extreme(True, "length"): "longest, slowest, longer, furthest",
    Extreme(False, "length"): "shortest, fastest, quickest",
    Extreme(True, "merit"): "best, better, best performing, top performing, healthiest",
    Extreme(False, "merit"): "worst, worse, poorest, worst performing, hardest",
    Extreme(True, "change"): "(grew|grown|grow|rose|risen|increased|improved) (the|) (most|fastest), fastest growing, "
    "(biggest|largest) (increase|rise|growth|jump|gain), moved up",
    Extreme(False, "change"): "(fell|fallen|fall|shrank|decreased) (the|) most, (biggest|largest) (fall|decrease), "
    "moved down",
    Extreme(True, "faults"): "least (reliable|stable), most (unreliable|unstable), flakiest, flappiest",
    Extreme(False, "faults"): "most (reliable|stable), steadiest",
}
STEPS = {
    Step.HOUR: ("hour, hours", "hourly, hour by hour"),
    Step.DAY: ("day, days, date, dates, morning, mornings", "daily, day by day, day (on|to) day, a day"),
    Step.WEEK: ("week, weeks", "weekly, week by week"),
    Step.MONTH: ("month, months", "monthly, month by month"),
    Step.WEEKDAY: ("weekday, weekdays, (day|days) of (the|) week", ""),
    Step.HOUR_OF_DAY: ("(hour|hours|time|times) of (the|) day", ""),
}
_BE = "is|are|was|were"
WORDS = {
    Role.FILLER: """
        a, an, the, r, of, in, on, at, for, to, into, onto, across, within, among, amongst, about, around, from, as,
        via, through, throughout, during, over, under, inside, than (the|all the|any) (others|other|rest), just gone,
        anywhere, apiece, at a stretch, anyone, anybody, someone, whatever, at (any|some) (point|stage), down to,
        like for like, on earth, (on|at) the switch, tms, mapped, say, cycle, matrix, output, regarding, re, concerning,
        fully, part, usually, sort, sorted, in order, in terms of, when it comes to, we, us, our, ours, i, me, my, you,
        your, u, im, ive, id like, weve, were at, there, theres, here, so, then, s, please, pls, plz, kindly, thanks,
        thank you, thx, ty, cheers, hi, hello, hey, team, guys, folks, ok, okay, good (morning|afternoon|evening),
        quick (question|one|q|check), question, urgent, urgently, asap, quickly, (can|could|would|will) (you|u|i|we),
        (can|could) (someone|somebody|anyone), would like, like to, let me know, do you know, any idea, wondering,
        wonder, curious, out of (interest|curiosity), remind me, help, tell, know, advise, need, needs, want, wants,
        see, check, confirm, look, look like, looks like, looking, looking like, work out, calculate, exactly, roughly,
        approximately, approx, actually, really, overall, altogether, all together, in all, combined, together, so far,
        already, yet, again, whole, entire, full, complete list, individual, single, distinct, unique, different,
        separate, actual, exact, figure, figures, numbers, stats, statistics, data, details, info, information,
        summary, overview, report, table, chart, graph, plot, picture, records, record, on record, rows, entries,
        cases, instances, events, ones, one, (the|our) (fleet|estate|portfolio|network|system), fleet, estate,
        (fleet|estate|network|system) wide, fleetwide, in the field, out there, everywhere, nationwide, at all,
        at least (one|once), sitting, sit, sits, stand, stands, standing, left, remain, remains, remaining, marked,
        flagged as, showing, shown, listed, classed, classified, considered, tagged, labelled, called, named, located,
        based, deployed, belong, belongs, belonging, owned, own, owns, operate, operates, operated, manage, use, uses,
        used, using, run, runs, running, ran, on it, some, side, level, levels, state, status, if, whether, that were,
        that are, that have, that had, that is, that was, that has, period, time period, out, back, in place, set,
        set up, assigned, attached, respectively, something, once, even once, a single time, is fine, will do,
        is enough, would be (great|good|fine), if possible, if you can, when you can,
        for (finance|the board|the report|the meeting|audit), rough, quick, broadly, basically, simply, truly, totally,
        cumulatively, collectively, each one, along, itself, themselves, ourselves, physical, total of all,
        presently on, been on, based on, in (use|service|production|operation), on (file|the books|our books), exist in,
        thats on, customers, stuff, things, thing, guy, mate, folks, sir, btw, fyi, hmm, um, oh, great, cool, right,
        alright, nice, good, perfect, yes, yeah, no wait, i mean, i meant, ta, for me, for us, in the (tms|mms|switch),
        these days, normally, mostly, newly, everybody, (line by line|one by one|row by row), like that, text,
        separately, individually, ie, i e, lovely, brilliant, excellent, audit trail,
        (just|only) (the|a|) (one|single) (number|figure), in (minutes|hours|days), like this,
        outright, well, sorry, worth of,
        one of, of all, tabulate, (an|) analysis of, if you would, corresponding, subsequently, underlying,
        for the (file|record), summarise, summarize, compute, calculation of, determine, establish, ascertain, quantify,
        walk me through, analysed, analyzed, approximate, occurrences, incidences, on site, on the premises,
        at your (earliest|) convenience, hereby
    """,
    Role.VERB: f"""
        ({_BE}), be, been, being, am, do, does, did, done, doing, get, gets, got, gotten, getting, make, makes, made,
        making, go, goes, went, gone, going, come, comes, came, (come|comes|came) (in|from|through|up), happen,
        happens, happened, occur, occurs, occurred, take place, took place, saw, seen, recorded, logged, raised,
        created, generated, produced, triggered, experience, experienced, suffer, suffered, exist, exists, turn out,
        (end|ends|ended) (up|in|with), result in, resulted in, turned out, (account|accounts|accounted) for,
        (make|makes|made) up, needed, require, required, requires, tried, try, manage to, managed to, seem, seems,
        appear, appears, became, become, stay, stayed, lie, contain, contains, involve, involving, relate to,
        related to, concern, cover, covers, covering, posted, booked, registered as, placed, applied, apply, fell,
        fall, falls, falling, incur, incurred, billed, bill, earning, charging, collecting, generating, generate,
        raise, log, clocked, racked up, pulled in, carry, carried, carrying, supplied, supply, serve, served, attract,
        attracted, reach us, arrive, arrived, land, landed, led to, lead to, ended, end, finish with, attributed to,
        put, drive, drove, driving, due to, because of, caused by, take, takes, took, taken, taking, receive, received,
        receives, process, processed, handle, handled, put through, issued, charge, charged, collect, collected, earn,
        earned, (bring|brought) in, deduct, deducted, send, sent, perform, performed, performing, fare, fared, can,
        could, cause, caused, causes, causing, give, gave, hold, throw, threw, throwing, keep, keeps, kept, return,
        returned, reach, reached, book, targeted, rely, sees, sends, hit, carries, generates, produces,
        handles, processes, serves, tend to, tends to, kick off, kicked off,
        contribute, contributes, contributed, accumulate, accumulated, accrue, accrued, amassed, sustained, encounter,
        encountered, been the subject of, identified, observed, detected, noted, transacted, yielded, originated,
        brings, bring, brought, tied up, (is|are) asking, took off, opened, arose, reporting, reported, reports
    """,
    Role.HAVING: "have, has, had, having, with, w, whose, where (the|we|there|they), got a, have got, has got",
    Role.COUNT: """
        how many, number of, (no|num|nr|qty|#) of, #, count, counts, count of, total (number|count) (of|), number,
        how (often|frequently), how many times, number of times, tally, headcount, quantity, frequency, how many of,
        install base, installed base,
        how many (of|in|for|) each, by (number|count), size of
    """,
    Role.AMOUNT: """
        how much, how much (money|of|is|was), value, values, amount, amounts, worth, money, funds, sum, sum of, aed,
        dirham, dirhams, exposure, total (value|amount), in (money|value), how (big|large), size, monetary value,
        (add|sum|total) up, (add|adds|added) up to, (amount|amounts|amounted|come|comes|came) to
    """,
    Role.TOTAL: "total, totals, in total, grand total, volume, volumes, totalling, aggregate, cumulative",
    Role.AVERAGE: "average, avg, mean, on average, typical, typically",
    Role.SHARE: """
        penetration, percentage, percentages, percent, per cent, pct, %, share, proportion, fraction, portion, ratio,
        as a rate, how much of (the|our) (fleet|estate), what part of
    """,
    Role.RATE: "rate, rates",
    Role.LIST: """
        list, lists, list (out|of), show, show me, display, give me, gimme, get me, find, fetch, pull, pull up,
        bring up, (please|pls|kindly) share, provide, furnish, circulate, export, download a list of, name, names,
        name the, identify, enumerate, send me, let me see, (can|could|may) (i|we) (see|have|get),
        (want|need|like) to see, extract, produce, listing, listing of,
        set out, lay out, (a|the) schedule of, retrieve, itemise, itemize, a register of,
        look up, print, history, history of, log of
    """,
    Role.WHICH: "which, which of, which (one|ones), what ones",
    Role.WHAT: "what, whats, what are, how, hows, where are we (on|with|at with)",
    Role.ANY: "any, anything, any of, (is|are|was|were) there, (has|have) there been",
    Role.ALL: "all, all of, all (of|) (their|its), every one of their, every one of, everything, both",
    Role.WHEN: "when, what time, at what time, since when",
    Role.WHY: """
        why, y, whys, how did (we|it|that) (end up|manage to|come to|miss), what on earth happened,
        how come, how so, what for, (what|wtf) (happened|happens),
        (whats|what is|what was) (happening|going on),
        (whats|what is|what was) (wrong|up|behind|causing|the matter|the story|the cause|the problem|the issue),
        what (went|has gone|is going) wrong, what (broke|caused|became of|gives|stops|made|delayed|held up|killed),
        (anything|something) (break|broke|go wrong|went wrong|stopping|blocking), the (common denominator|cause of it),
        on the cause, what drove,
        (whats|what is|what was) (driving|keeping|blocking|stopping|holding up|holding back|to blame),
        what (took out|took down|knocked), root cause, rca, (provide|give me|need|want) the (reason|cause),
        post mortem, postmortem, explain, explanation, investigate, diagnose, look into, to blame, find out why,
        (whats|what is|what was) the reason
    """,
    Role.NOT: """
        not, never, isnt, arent, wasnt, werent, didnt, doesnt, dont, hasnt, havent, hadnt, wont, cant, cannot, couldnt,
        wouldnt, aint, (still|yet|left|due|waiting) to be, (nobody|no one) (has|have|had|) (yet|), no longer,
        yet to, unable to, neither, nor
    """,
    Role.NO: "no, without, zero, none, none of, lack, lacks, lacking, not (a single|one|any), nothing, w o",
    Role.EXCEPT: """
        except, ex, except for, excluding, exclude, excl, excluded, outside, outside of, other than, apart from,
        aside from, besides, non, ignoring, ignore, left out, left out of, leaving out, leave out,
        not (counting|including), minus, barring, (anything|everything|anywhere|everywhere|all) but, take out,
        strip out, remove, omit, omitting, skip, drop the
    """,
    Role.INCLUDING: "including, include, incl, counting",
    Role.BY: """
        by, per, each, every, for (each|every), in each,
        (split|broken down|break down|breakdown|grouped|group) (by|per),
        (split|break|group) (it|that|this|them|those|these) (down|up|out|) by, broken out by,
        (spread|split|distributed|divided) (across|between|over|among), according to, down by,
        (divide|divided|divides) (up|) (by|between), (slice|cut|drill down|drill) (it|that|this|) by
    """,
    Role.SORTED: "(sort|sorted|order|ordered|rank|ranked) (it|that|them|those|) by, in order of",
    Role.TREND: """
        trend, trends, trending, trended, over time, (going|gone|trending|went|go) (up or down|down or up), up or down,
        (increasing|rising|growing|improving) or (decreasing|falling|shrinking|declining|worsening), time series,
        (getting|got) (better or worse|worse or better|worse|better), increasing, decreasing, rising, growing
    """,
    Role.AGAINST: "vs, v, versus, against, than, compared (to|with), relative to, as opposed to",
    Role.COMPARE: """
        cross tab, break, cut, slice, benchmark, mom, month (on|over) month, week (on|over) week, grown,
        (percent|percentage|%) (change|growth|increase|difference), compare, compares,
        compared, comparing, comparison, difference, side by side, stack up, split, breakdown, mix, break down,
        broken down, break (it|that|this|them|those) down, distribution, distributed, spread, growth, grow, grew,
        increase, increased, decrease, decreased, (go|went|gone) up, rise, rose, (higher|more) or (lower|less|fewer),
        better or worse, improve, improved, up, down, change, changed
    """,
    Role.AND: "and, &, plus, but, as well as, along with, while",
    Role.OR: "or, either",
    Role.TIMING: """
        since, between, after, before, until, till, til, up to, up until, up to and including, prior to,
        onwards, onward, past, starting,
        to date, ending, inclusive, early, earlier
    """,
    Role.NOW: """
        now, right now, currently, current, at the moment, at present, presently, atm, still, as of now, as we speak,
        rn, as it stands, as things stand, at this (moment|point), just now
    """,
    Role.EVER: "ever, all (time|dates), of all time, at any time, historically, since the (start|beginning)",
    Role.THEY: "they, them, em, those, these, their, theirs, it, its, (of|among) (them|those|these), theyre, theyve, "
    "he, she, his, her, the (top|first) one",
    Role.THAT: "that, this, thats, same, the same, said",
    Role.OTHER: "other, others, else, another, the rest, the rest of, similar, elsewhere",
    Role.ONLY: "only, just, exclusively, nothing but, solely, alone, "
    "(limit|limited|restrict|narrow|filter) (it|that|) (down|) to, specifically",
    Role.ALSO: """
        what about, how about, also, too, as well, instead, same (for|but|thing|again|question), do the same,
        make (it|that), what if, now do
    """,
    Role.AFFECTED: "affected, impacted, involved, caught up, were hit, was hit, got hit, been hit, hurt, lost, lose",
}
DIRECTIONS = {
    True: "descending, desc, (highest|largest|biggest|most) first, high to low",
    False: "ascending, asc, (lowest|smallest) first, low to high",
}
# What people ask of a payments business, and no source here records.
NOT_HELD = {
    "chargebacks and disputes": "chargeback, charge back, dispute, retrieval request, representment",
    "refunds": "refund, cashback, cash back, void",
    "who did that": "who (approved|authorised|authorized|released|resolved|closed|cleared|signed off)",
    "tips": "tip, gratuity",
    "medians and percentiles": "median, percentile, standard deviation",
    "cash": "cash, cheque",
    "documents": "(copy|scan|pdf) of, (provide|send me) the signed",
    "calls, tickets and complaints": "support (call|ticket|request|case), complaint, helpdesk (call|ticket), "
    "call (centre|center), satisfaction, nps, csat, rating, survey, phone call",
    "costs and profit": "profit, margin, interchange, scheme fee, cost, budget, salary, rent, rental, price",
    "the future": "forecast, predict, prediction, projection, projected, will be, going to",
    "people and their contact details": "(cardholder|customer) name, name of the (cardholder|customer), "
    " (phone|telephone|mobile|contact) number, "
    "email address, contact details, address, staff, employee, cashier, owner name, account manager, "
    "demographic, gender",
    "card numbers, keys and bank accounts, which are never shown": "full card number, card number, pan, cvv, pin, "
    "track data, iban, bank account, account number, password, encryption key, key value",
    "field work and stock": "engineer, technician, (site|field) visit, warranty, stock, inventory, paper, printer, "
    "repair, spare, shipment, gps, data usage",
    "how a card was used, or whose it is": "contactless, chip, swipe, magstripe, apple pay, google pay, samsung pay, "
    "(unique|distinct|different) (card|cardholder|customer), debit, credit card, amex, issuing bank, loyalty",
    "the world outside the estate": "weather, competitor, market share, exchange rate, news, footfall",
}


@cache
def grammar() -> Phrasebook[tuple[Role, object]]:
    book = Phrasebook[tuple[Role, object]]()
    for role, words in WORDS.items():
        book.add(words, (role, None), inflects=False)
    for extreme, words in EXTREMES.items():
        book.add(words, (Role.EXTREME, extreme), inflects=False)
    for step, (nouns, adverbs) in STEPS.items():
        book.add(nouns, (Role.STEP, step), inflects=False)
        book.add(adverbs, (Role.PER_STEP, step), inflects=False)
    for is_descending, words in DIRECTIONS.items():
        book.add(words, (Role.DIRECTION, is_descending), inflects=False)
    for what, words in NOT_HELD.items():
        book.add(words, (Role.NOT_HELD, what))
    return book
