"""Causes told by how far the outage reached: the whole fleet, a network, or one merchant."""

from apps.analysis.chance import binomial_tail, rate_bounds
from apps.core import wording
from apps.domains.fleet.causes.orientation import offline
from apps.domains.fleet.causes.outage import Outage, SharedCause, confidence_if
from apps.domains.fleet.tools import get_outage_impact, segment_outage
from apps.domains.shared.suggestions import call_field_ops
from apps.estate.facts.cohorts import NETWORK_ATTRIBUTES, describe
from apps.estate.facts.fleet.outages import (
    CALM_AROUND_A_SITE,
    EXPLAINS,
    FEWEST_FOR_A_NETWORK,
    FEWEST_MERCHANTS,
    MOST,
    MUCH,
    SITE_BY_CHANCE,
    WHOLE_SITE,
    AffectedMerchant,
    DroppedSegment,
    DropRate,
    OutageSpread,
)
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Claim, Confidence, SuggestedAction
from apps.investigations.topics import Missing, Refuted, Supported, Untested, Verdict


@offline.cause("offline.platform", "The broker or the TMS failed, and the whole fleet dropped", rank=30)
def platform(inquiry: Inquiry, outage: Outage) -> Verdict:
    spread = inquiry.read(segment_outage, **outage.spread_arguments)
    fleet = spread.data
    rate = fleet.dropped / max(fleet.online_before, 1)
    across = f"Across the fleet, {fleet.dropped:,} of {fleet.online_before:,} dropped ({wording.percent(rate)})"
    if rate < MUCH:
        return Refuted(cite(f"{across}.", spread))
    if refuted := outage.gives_way("a failure of the platform"):
        return refuted
    groups = [*fleet.by_network, *(_rest_of(segment) for segment in fleet.segments)]
    if spared := [group for group in groups if rate_bounds(group.dropped, group.online_before, z=3)[1] < rate / 3]:
        group = max(spared, key=lambda group: group.online_before)
        where = f"in {describe(group.segment)}" if group.segment else f"outside {describe(fleet.segments[0].segment)}"
        return Refuted(cite(f"{across}, but {where} only {group.dropped:,} of {group.online_before:,} did.", spread))
    outage.shared_cause = SharedCause(
        "the whole fleet's outage", cite(f"{across}, with no area or carrier spared.", spread)
    )
    return Supported(
        headline="The whole fleet dropped at once, which points to the MQTT broker or the TMS itself.",
        claims=[outage.shared_cause.claim],
        confidence=confidence_if(rate >= MOST and not {"area", "carrier"} & set(fleet.missing_attributes)),
        weight=1,
        would_confirm=["The broker's and the TMS's own logs, restarts and deployments at that time."],
        actions=[
            SuggestedAction(description="Ask the TMS's owners what failed. Leave the terminals be.", risk_tier="T4")
        ],
    )


def _rest_of(segment: DroppedSegment) -> DropRate:
    return DropRate(segment={}, dropped=segment.rest_dropped, online_before=segment.rest_online_before)


@offline.cause("offline.network", "A carrier's or a region's network failed", rank=40)
def network(inquiry: Inquiry, outage: Outage) -> Verdict:
    spread = inquiry.read(segment_outage, **outage.spread_arguments)
    needed = max(1, EXPLAINS * spread.data.cohort_dropped)
    segments = [segment for segment in spread.data.segments if segment.cohort_dropped >= needed]
    segment = max(segments, key=lambda segment: segment.cohort_dropped, default=None)
    if refuted := outage.gives_way("any one network"):
        return refuted
    unknown = [name for name in ("area", "carrier") if name in spread.data.missing_attributes]
    if not segment or not _is_network_outage(segment):
        if unknown:
            return Missing(f"The estate does not record terminals' {wording.listed(unknown)}.")
        return Refuted(_no_network(inquiry, outage, segment, spread))

    name = describe(segment.segment)
    outage.shared_cause = SharedCause(f"the outage of {name}", _concentration(segment, spread))
    for lookalike in segment.lookalikes[:2]:
        inquiry.admit(f"The data can hardly tell {name} from {describe(lookalike)}.")
    shown = segment.rate >= MOST and not unknown
    clear = (
        not segment.lookalikes
        and segment.segment.keys() != {"connectivity"}
        and segment.dropped >= FEWEST_FOR_A_NETWORK
    )
    return Supported(
        headline=f"A network outage took down the terminals of {name}.",
        claims=[outage.shared_cause.claim],
        culprit=dict(segment.segment),
        confidence=confidence_if(shown and clear, shown),
        weight=segment.cohort_dropped / spread.data.cohort_dropped,
        would_confirm=[f"An outage notice for {name} from the carriers or the power company."],
        actions=[SuggestedAction(description=f"Raise the outage of {name} with field operations.", risk_tier="T3")],
    )


def _is_network_outage(segment: DroppedSegment) -> bool:
    on_network = segment.segment.keys() <= set(NETWORK_ATTRIBUTES)
    return on_network and segment.rate >= MUCH and segment.merchants >= FEWEST_MERCHANTS


def _concentration(segment: DroppedSegment, spread: Evidence[OutageSpread]) -> Claim:
    return cite(
        f"Of the {wording.count(segment.online_before, 'terminal')} of {describe(segment.segment)}, "
        f"{segment.dropped:,} dropped ({wording.percent(segment.rate)}), "
        f"at {wording.count(segment.merchants, 'merchant')}. "
        f"Elsewhere, {segment.rest_dropped:,} of {segment.rest_online_before:,} did.",
        spread,
    )


def _no_network(
    inquiry: Inquiry, outage: Outage, segment: DroppedSegment | None, spread: Evidence[OutageSpread]
) -> Claim:
    if not segment:
        ours = "these drops" if outage.together else "this terminal"
        return cite(f"No area or carrier that lost most of its terminals accounts for {ours}.", spread)
    claim = _concentration(segment, spread)
    if segment.merchants >= FEWEST_MERCHANTS:
        inquiry.mention(claim)
    return claim.model_copy(update={"text": f"{claim.text} That is not most of a network."})


@offline.cause("offline.site", "One merchant lost its power or its local network", rank=50)
def site(inquiry: Inquiry, outage: Outage) -> Verdict:
    if refuted := outage.gives_way("one shop's power or router"):
        return refuted
    if outage.terminal and not outage.mid:
        return Untested("The terminal's merchant is unresolved, so its neighbours are unknown.")
    cohort = {"mid": outage.mid} if outage.mid else outage.cohort
    impact = inquiry.read(get_outage_impact, start=outage.start, end=outage.end, **cohort)
    if not impact.data.merchants:
        return Untested("The terminals that dropped belong to no known merchant.")
    merchant = impact.data.merchants[0]
    told = f"{merchant.dropped:,} of the {wording.count(merchant.online_before, 'terminal')} of merchant {merchant.mid}"
    if merchant.dropped < impact.data.dropped / 2:
        return Refuted(
            cite(f"The drops are spread over {wording.count(impact.data.merchant_count, 'merchant')}.", impact)
        )
    if merchant.online_before < 2:
        return Untested("It is its merchant's only terminal in use, so a fault in the shop would look the same.")
    if merchant.dropped < max(2, MOST * merchant.online_before):
        return Refuted(cite(f"Only {told} dropped.", impact))
    serials = [terminal.serial_number for terminal in impact.data.terminals if terminal.mid == merchant.mid]
    return _site_among_neighbours(inquiry, outage, merchant, serials, cite(f"{told} dropped together.", impact))


def _site_among_neighbours(
    inquiry: Inquiry, outage: Outage, merchant: AffectedMerchant, serials: list[str], together: Claim
) -> Verdict:
    verdict = Supported(
        headline=f"Merchant {merchant.mid} lost its terminals together, as in a power cut or a local network fault.",
        claims=[together],
        culprit={"merchant_id": merchant.mid},
        confidence=Confidence.LOW,
        would_confirm=["Ask the merchant about its power and its router: the data cannot tell the two apart."],
        actions=[call_field_ops("Ask field operations to call the merchant.", "They dropped together.", *serials)],
    )
    if not (spread := inquiry.read_if_able(segment_outage, **outage.spread_arguments)):
        verdict.headline = f"The terminals of merchant {merchant.mid} dropped together. Whether others did is unknown."
        return verdict
    others = max(0, spread.data.dropped - merchant.dropped)
    around = max(
        [(others + 1) / (spread.data.online_before + 1)]
        + [(s.dropped - merchant.dropped) / s.online_before for s in spread.data.segments if s.cohort_dropped]
    )
    chance = binomial_tail(merchant.dropped, merchant.online_before, around)
    if around > CALM_AROUND_A_SITE or chance > SITE_BY_CHANCE:
        return Untested("So many other terminals dropped then that this merchant's may be part of the same event.")
    fleet = f"In the whole fleet {spread.data.dropped:,} of {spread.data.online_before:,} dropped in that time"
    verdict.claims.append(cite(f"{fleet}, so its neighbours stayed online.", spread))
    verdict.confidence = confidence_if(merchant.dropped >= max(3, WHOLE_SITE * merchant.online_before), True)
    outage.shared_cause = SharedCause(f"the outage at merchant {merchant.mid}", together)
    return verdict
