"""A flood of hits comes from the rule, if it was changed and many merchants felt it, or from one merchant."""

from apps.analysis.bursts import Usual
from apps.core import wording
from apps.domains.risk.causes.topic import RISK, Flood, Hits, rule_name
from apps.domains.risk.tools import get_risk_hit_spread, get_risk_rule_changes
from apps.estate.facts.risk import (
    LIKELY,
    LONGEST_LAG,
    MANY_MERCHANTS,
    MOST_OF_A_FLOOD,
    NEARLY_ALL_OF_A_FLOOD,
    OVERNIGHT,
    SOME_OF_A_FLOOD,
    CountedChange,
    RuleChanges,
)
from apps.estate.facts.shapes import LONGEST_WINDOW
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Confidence, SuggestedAction
from apps.investigations.subjects import mention_standing
from apps.investigations.topics import Refuted, Supported, Untested, Verdict

NO_HISTORY = Untested("Too few days are recorded to tell what is usual.")
LABELS = frozenset({"name", "description", "note", "notes", "comment", "label", "owner"})


def _rose_beyond(flood: Flood, leaders: int) -> bool:
    """Whether it would still be a flood without the merchants that had the most hits."""
    top = flood.spread.data.merchants[:leaders]
    rest = flood.spread.data.hits - sum(merchant.hits for merchant in top)
    theirs = sum(merchant.usual_hits or 0 for merchant in top)
    usual = Usual(max(flood.peak.usual.mean - theirs, flood.peak.usual.mean / 4), flood.peak.wobble)
    return rest - usual.mean >= max(3, flood.excess / 5) and usual.chance(rest) < 10 * LIKELY


def _is_widespread(flood: Flood) -> bool:
    return flood.spread.data.merchant_count >= MANY_MERCHANTS and _rose_beyond(flood, 2)


def _leaders_share(flood: Flood) -> float:
    leader = flood.spread.data.merchants[0]
    return (leader.hits - (leader.usual_hits or 0)) / flood.excess


def _spread_told(flood: Flood) -> str:
    spread = flood.spread.data
    merchants = wording.count(spread.merchant_count, "merchant")
    return f"The {spread.hits:,} hits fell on {merchants}; the most on any one was {spread.merchants[0].hits:,}."


def _edits(change: CountedChange) -> dict[str, tuple[object, object]]:
    """Each setting's old and new value, where the log gives them as a pair."""
    detail = change.detail if isinstance(change.detail, dict) else {}
    return {name: (pair[0], pair[1]) for name, pair in detail.items() if isinstance(pair, list) and len(pair) == 2}


def _alters_matching(change: CountedChange) -> bool:
    if not isinstance(change.detail, dict) or not change.detail:
        return True
    unchanged = {name for name, (old, new) in _edits(change).items() if old == new}
    return bool(change.detail.keys() - LABELS - unchanged)


def _undoes(change: CountedChange, earlier: CountedChange) -> bool:
    return bool(_edits(change)) and _edits(change) == {name: (new, old) for name, (old, new) in _edits(earlier).items()}


def _change_told(change: CountedChange) -> str:
    what = wording.listed(f"{name} from {old} to {new}" for name, (old, new) in _edits(change).items())
    return f"{change.actor or 'Someone'} changed {what or 'the rule'} at {wording.moment(change.inserted_at)}"


def _had_begun(inquiry: Inquiry, flood: Flood, change: CountedChange) -> bool:
    """A burst's start is only an estimate: an ordinary hit or two just before a change must not clear it."""
    peak, at = flood.peak, change.inserted_at
    if at <= flood.began_at or at >= peak.end:
        return at >= peak.end
    start = max(flood.began_at, at - LONGEST_WINDOW)
    before = inquiry.read(get_risk_hit_spread, start=start, end=at, rule_id=change.rule_id).data.hits
    usual = Usual(peak.usual.mean * ((at - start) / (peak.end - peak.start)), peak.wobble)
    return before >= max(4, peak.hits / 20) and usual.chance(before) < LIKELY


def _trigger(inquiry: Inquiry, flood: Flood, changes: list[CountedChange]) -> CountedChange | None:
    """The last change before the flood, unless it only took back one that had itself caused a flood."""
    before: list[CountedChange] = []
    for change in list(filter(_alters_matching, changes))[:10]:
        if _had_begun(inquiry, flood, change):
            break
        before.append(change)
    if not before or flood.began_at - before[-1].inserted_at > LONGEST_LAG:
        return None
    return None if any(_undoes(before[-1], one) and one.flooded for one in before[:-1]) else before[-1]


def _changes(inquiry: Inquiry, flood: Flood) -> Evidence[RuleChanges]:
    start = flood.began_at - 2 * LONGEST_LAG
    end = min(flood.peak.ended_at + LONGEST_LAG, start + LONGEST_WINDOW)
    return inquiry.read(get_risk_rule_changes, start=start, end=end, rule_id=flood.rule.rule_id)


@RISK.cause("risk.rule_mistuned", "A change to the rule flooded many merchants with hits.", rank=1)
def rule_mistuned(inquiry: Inquiry, hits: Hits) -> Verdict:
    if not (flood := hits.flood):
        return NO_HISTORY
    log = _changes(inquiry, flood)
    for change in log.data.changes:
        inquiry.mark(change.inserted_at, cite(f"{_change_told(change)}.", log))
    if not _is_widespread(flood):
        for change in log.data.changes:
            inquiry.mention(cite(f"{_change_told(change)}; other merchants' hits did not rise.", log, flood.spread))
        return Refuted(cite(f"Beyond the leading merchants, hits stayed as usual. {_spread_told(flood)}", flood.spread))
    if not (trigger := _trigger(inquiry, flood, log.data.changes)):
        hits.claims.append(
            cite(f"{_spread_told(flood)} No recorded change to the rule set them off.", flood.spread, log)
        )
        return Untested(
            "Many merchants were hit, but no recorded change to the rule came just before.",
            "Whether the rule, its lists or its inputs were changed outside the audit log.",
        )
    undone = next(
        (one for one in log.data.changes if one.inserted_at > trigger.inserted_at and _undoes(one, trigger)), None
    )
    before, after = trigger.hits_in_day_before, trigger.hits_in_day_after
    around = f"It had {wording.count(before, 'hit')} in the 24 hours before, and {after:,} in the 24 after."
    claims = [cite(f"{_change_told(trigger)}. {around}", log), cite(_spread_told(flood), flood.spread)]
    if undone:
        claims.append(cite(f"The change was taken back at {wording.moment(undone.inserted_at)}.", log))
    steps = [] if undone else [f"Review the change to {rule_name(flood.rule)}, and take it back if it was not meant."]
    steps += ["Have a supervisor review the holds that the change placed."] if flood.spread.data.on_hold else []
    merchants = wording.count(flood.spread.data.merchant_count, "merchant")
    return Supported(
        headline=f"A change to {rule_name(flood.rule)} flooded {merchants} with hits.",
        claims=claims,
        culprit={"rule_id": flood.rule.rule_id},
        confidence=Confidence.HIGH if flood.began_at - trigger.inserted_at <= OVERNIGHT else Confidence.MEDIUM,
        weight=1 - _leaders_share(flood),
        would_confirm=[] if undone else ["Hits falling back once the change is taken back."],
        actions=[SuggestedAction(description=step, risk_tier="T4") for step in steps],
    )


@RISK.cause("risk.merchant_pattern", "The hits come from one merchant's traffic.", rank=2)
def merchant_pattern(inquiry: Inquiry, hits: Hits) -> Verdict:
    if not (flood := hits.flood):
        return NO_HISTORY
    spread, share = flood.spread.data, _leaders_share(flood)
    leader = spread.merchants[0]
    # A large merchant takes a large part of any flood.
    in_proportion = leader.hits / spread.hits <= 2 * (leader.usual_hits or 0) / flood.peak.usual.mean
    if share < SOME_OF_A_FLOOD or (_is_widespread(flood) and (share < MOST_OF_A_FLOOD or in_proportion)):
        return Refuted(cite(_spread_told(flood), flood.spread))
    mid = leader.merchant_mid
    claims = [
        cite(
            f"{leader.hits:,} of the {spread.hits:,} hits were on MID {mid}, against its usual {leader.usual_hits:g}.",
            flood.spread,
        )
    ]
    if spread.confirmed_fraud or spread.released:
        decided = (
            f"Of all the hits, {spread.confirmed_fraud:,} were confirmed as fraud and {spread.released:,} released."
        )
        claims.append(cite(decided, flood.spread))
    mention_standing(inquiry, mid)
    return Supported(
        headline=f"The hits of {rule_name(flood.rule)} come from one merchant's traffic: MID {mid}.",
        claims=claims,
        culprit={"merchant_id": mid, "rule_id": flood.rule.rule_id},
        confidence=Confidence.MEDIUM if _rose_beyond(flood, 1) and share < NEARLY_ALL_OF_A_FLOOD else Confidence.HIGH,
        weight=share,
        would_confirm=["The merchant's own account of these payments, and any chargebacks on them."],
        actions=[SuggestedAction(description=f"Put MID {mid}'s hits before the risk supervisors.", risk_tier="T1")],
    )
