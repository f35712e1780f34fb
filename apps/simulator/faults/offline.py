"""Terminals that drop. Each incident has a day to itself, and falls between the morning's pushes and the evening's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from apps.simulator.faults.incident import NOTHING_UNUSUAL, UNDETERMINED, Incident
from apps.simulator.faults.stage import Fault, Stage, commonest_area
from apps.simulator.script import CLOSING_JITTER, Campaign, Release, Span
from apps.simulator.traffic.routine import LAST_CAMPAIGN_DAYS, some_change
from apps.simulator.world import names
from apps.simulator.world.calendar import DAY, HOUR, MINUTE
from apps.simulator.world.fleet import Terminal

DIARY = "outages"
DROPPING = 12 * MINUTE  # every terminal of an incident has dropped by then
LEAST_COHORT = 30


def _when(stage: Stage, needs_profile: bool = False) -> Span:
    day = stage.day(DIARY, LAST_CAMPAIGN_DAYS + 1 if needs_profile else 1)
    start = stage.calendar.at(day, stage.random.uniform(11.5, 16.5))
    return Span(start, start + stage.random.randint(35 * MINUTE, 110 * MINUTE))


def _online(stage: Stage, span: Span, terminals: Sequence[Terminal], area: str = "") -> list[Terminal]:
    return [t for t in terminals if area in ("", t.area) and stage.script.is_online(t, span.start)]


def _drop(stage: Stage, terminals: Sequence[Terminal], span: Span, within: int = 3 * MINUTE) -> None:
    for terminal in terminals:
        start, end = span.start + stage.random.randrange(within), span.end + stage.random.randrange(5 * MINUTE)
        stage.script.outages[terminal].append(Span(start, end))


def _profile_push(stage: Stage, targets: list[Terminal], at: int, but_not: str = "") -> Campaign:
    name = stage.pick(name for name in names.PROFILES if name != but_not)
    campaign = Campaign(name, "parameter", at, targets, some_change(stage.random))
    stage.script.campaigns.append(campaign)
    return campaign


def _coincidence(stage: Stage, area: str, span: Span, but_not: str = "") -> None:
    """A harmless push to part of the area, and a group rule change, just before the drop."""
    targets = stage.share_of(_online(stage, span, stage.world.terminals, area), 0.35, 0.5)
    _profile_push(stage, targets, span.start - stage.random.randint(6 * MINUTE, 15 * MINUTE), but_not)
    stage.script.group_changes.append((span.start - 20 * MINUTE, stage.pick(targets).group_name))


def _asked_all_round(stage: Stage, incident: Incident, dropped: list[Terminal]) -> Iterator[Incident]:
    yield replace(incident, form="offline.area", area=commonest_area(dropped))
    yield replace(incident, form="offline.terminal", terminal=stage.terminal(dropped))
    if stage.random.random() < 0.5:
        yield replace(incident, form="offline.fleet")
    else:
        fell = set(dropped)
        merchant = stage.merchant(
            lambda shop: not shop.hours and len(shop.terminals) > 1 and fell >= set(shop.terminals)
        )
        yield replace(incident, form="offline.merchant", merchant=merchant)


def network(stage: Stage, keys: tuple[str, ...], has_coincidence: bool = False) -> Iterator[Incident]:
    span = _when(stage, has_coincidence)
    segment, members = stage.segment(keys, _online(stage, span, stage.world.terminals), LEAST_COHORT)
    dropped = stage.share_of(members, 0.68, 0.98)
    _drop(stage, dropped, span)
    if has_coincidence:
        _coincidence(stage, commonest_area(dropped), span)
    kind = f"offline/{'+'.join(keys)}{'+coincidence' * has_coincidence}"
    yield from _asked_all_round(stage, Incident(kind, "", ("offline.network",), segment, span=span), dropped)


def platform(stage: Stage) -> Iterator[Incident]:
    has_coincidence = stage.random.random() < 0.5
    span = _when(stage, has_coincidence)
    dropped = stage.share_of(_online(stage, span, stage.world.terminals), 0.88, 1)
    _drop(stage, dropped, span)
    if has_coincidence:
        _coincidence(stage, commonest_area(dropped), span)
    yield from _asked_all_round(stage, Incident("offline/platform", "", ("offline.platform",), span=span), dropped)


def _exposure(stage: Stage, span: Span, is_weak: bool, but_not: str = "") -> tuple[dict[Terminal, int], list[Terminal]]:
    """Part of an area takes a change, and some drop minutes later. Returns when each took it, and who drops."""
    elsewhere = [terminal for terminal in _online(stage, span, stage.world.terminals) if terminal.area != but_not]
    _, members = stage.segment(("area",), elsewhere, 2 * LEAST_COHORT)
    exposed = stage.share_of(members, 0.35, 0.55)
    taken_at = {terminal: span.start + stage.random.randrange(-MINUTE, 3 * MINUTE) for terminal in exposed}
    dropped = stage.share_of(exposed, 0.35, 0.55) if is_weak else stage.share_of(exposed, 0.75, 0.98)
    for terminal in dropped:
        _drop(stage, [terminal], Span(taken_at[terminal] + MINUTE, span.end), within=DROPPING - 4 * MINUTE)
    return taken_at, dropped


def bad_config(stage: Stage, variety: str = "") -> Iterator[Incident]:
    span = _when(stage, needs_profile=True)
    taken_at, dropped = _exposure(stage, span, variety == "+weak")
    campaign = _profile_push(stage, list(taken_at), span.start - 4 * MINUTE)
    campaign.applied_at = taken_at
    if variety == "+coincidence":
        _coincidence(stage, dropped[0].area, span, but_not=campaign.name)
    incident = Incident(f"offline/config{variety}", "", ("offline.bad_config",), {"template_id": campaign}, span=span)
    yield Incident(
        "lookup/changes",
        "lookup.changes",
        mentions=lambda: (campaign.name, f"template {campaign.id}"),
        area=dropped[0].area,
        span=span,
    )
    yield from _asked_all_round(stage, incident, dropped)


def bad_release(stage: Stage) -> Iterator[Incident]:
    variety = stage.random.choice(("", "+weak", "+coincidence"))
    span = _when(stage, needs_profile=True)
    taken_at, dropped = _exposure(stage, span, variety == "+weak")
    release = Release(span.start - 5 * MINUTE, list(taken_at), wave_gap=0, status="rolled_back", installed_at=taken_at)
    stage.script.releases.append(release)
    if variety == "+coincidence":
        _coincidence(stage, dropped[0].area, span)
    incident = Incident(f"offline/release{variety}", "", ("offline.bad_release",), {"package_id": release}, span=span)
    yield from _asked_all_round(stage, incident, dropped)


def two_at_once(stage: Stage) -> Iterator[Incident]:
    """One area's network fails while a template drops part of another. Each is asked about where it happened."""
    span = _when(stage, needs_profile=True)
    segment, members = stage.segment(("area",), _online(stage, span, stage.world.terminals), LEAST_COHORT)
    _drop(stage, stage.share_of(members, 0.75, 0.98), span)
    taken_at, dropped = _exposure(stage, span, is_weak=False, but_not=segment["area"])
    campaign = _profile_push(stage, list(taken_at), span.start - 4 * MINUTE)
    campaign.applied_at = taken_at
    both = Incident("offline/two_at_once", "offline.area", span=span)
    yield replace(both, causes=("offline.network",), culprit=segment, area=segment["area"])
    yield replace(both, causes=("offline.bad_config",), culprit={"template_id": campaign}, area=dropped[0].area)


def during_a_carriers(stage: Stage) -> Iterator[Incident]:
    """While a carrier is down, a template drops part of an area on the other carriers."""
    span = _when(stage, needs_profile=True)
    online = _online(stage, span, stage.world.terminals)
    segment, members = stage.segment(("carrier",), online, LEAST_COHORT)
    others = [terminal for terminal in online if terminal.carrier != segment["carrier"]]
    _, area = stage.segment(("area",), others, 2 * LEAST_COHORT)
    cut_off = stage.share_of(members, 0.8, 0.98)
    _drop(stage, cut_off, span)
    later = span.start + stage.random.randint(4 * MINUTE, 25 * MINUTE)
    taken_at = {terminal: later + stage.random.randrange(2 * MINUTE) for terminal in stage.share_of(area, 0.35, 0.55)}
    dropped = stage.share_of(list(taken_at), 0.8, 0.98)
    for terminal in dropped:
        _drop(stage, [terminal], Span(taken_at[terminal] + MINUTE, span.end))
    campaign = _profile_push(stage, list(taken_at), later - 3 * MINUTE)
    campaign.applied_at = taken_at
    both = Incident("offline/during_a_carriers", "offline.terminal", span=span)
    yield replace(both, causes=("offline.network",), culprit=segment, terminal=stage.terminal(cut_off))
    harmed = replace(both, terminal=stage.terminal(dropped), span=Span(later, span.end))
    yield replace(harmed, causes=("offline.bad_config",), culprit={"template_id": campaign})


def spreading(stage: Stage) -> Iterator[Incident]:
    """An area's network fails mast by mast, over an hour or two."""
    began, length = _when(stage).start - HOUR, stage.random.randint(50 * MINUTE, 2 * HOUR)
    span = Span(began, began + length + 30 * MINUTE)
    segment, members = stage.segment(("area",), _online(stage, span, stage.world.terminals), 2 * LEAST_COHORT)
    _drop(stage, stage.share_of(members, 0.8, 0.98), span, within=length)
    yield Incident("offline/spreading", "offline.area", ("offline.network",), segment, area=segment["area"], span=span)


def pushed_afterwards(stage: Stage) -> Iterator[Incident]:
    """Someone answers an outage with a push to exactly those that dropped. Only the order in time clears it."""
    span = _when(stage, needs_profile=True)
    segment, members = stage.segment(("area", "carrier"), _online(stage, span, stage.world.terminals), LEAST_COHORT)
    dropped = stage.share_of(members, 0.7, 0.9)
    _drop(stage, dropped, span)
    _profile_push(stage, dropped, span.start + stage.random.randint(8 * MINUTE, 20 * MINUTE))
    incident = Incident("offline/pushed_afterwards", "", ("offline.network",), segment, span=span)
    yield from _asked_all_round(stage, incident, dropped)


def still_down(stage: Stage) -> Iterator[Incident]:
    span = Span(stage.calendar.now - stage.random.randint(30 * MINUTE, 2 * HOUR), stage.calendar.now + DAY)
    merchant = stage.merchant(lambda shop: len(shop.terminals) >= 4 and not shop.hours)
    _drop(stage, merchant.terminals, span, within=MINUTE)
    culprit = {"merchant_id": merchant.mid}
    yield Incident("offline/still_down", "offline.now", ("offline.site",), culprit, merchant=merchant, span=span)


def scattered(stage: Stage) -> Iterator[Incident]:
    """Far more than usual, far fewer than most, and with nothing in common."""
    span = _when(stage)
    segment, members = stage.segment(("area",), _online(stage, span, stage.world.terminals), 3 * LEAST_COHORT)
    _drop(stage, stage.share_of(members, 0.12, 0.22), span, within=DROPPING)
    yield Incident("offline/scattered", "offline.area", (UNDETERMINED,), area=segment["area"], span=span)


def site(stage: Stage) -> Iterator[Incident]:
    span = _when(stage)
    merchant = stage.merchant(lambda shop: len(shop.terminals) >= 4 and not shop.hours)
    _drop(stage, merchant.terminals, span, within=MINUTE)
    incident = Incident("offline/site", "offline.merchant", ("offline.site",), {"merchant_id": merchant.mid}, span=span)
    yield replace(incident, merchant=merchant)
    yield replace(incident, form="offline.terminal", terminal=merchant.terminals[0])


def own_readings(stage: Stage, cause: str, key: str, values: tuple[int, ...]) -> Iterator[Incident]:
    span = _when(stage)
    terminal = stage.terminal(
        t for t in stage.world.terminals if t.sends_readings and t.is_portable and t.connectivity == "cellular"
    )
    _drop(stage, [terminal], span, within=MINUTE)
    last, gap = span.start - stage.random.randint(2 * MINUTE, 20 * MINUTE), stage.random.randint(25 * MINUTE, HOUR)
    for earlier, value in enumerate(reversed(values)):
        stage.script.readings[terminal, key].append((last - earlier * gap, value + stage.random.randint(-2, 2)))
    yield Incident(f"offline/{cause}", "offline.terminal", (f"offline.{cause}",), terminal=terminal, span=span)


def lone(stage: Stage) -> Iterator[Incident]:
    """Its battery was flat days ago, and is fine now."""
    span = _when(stage)
    terminal = stage.terminal(t for t in stage.world.terminals if t.sends_readings and t.is_portable)
    _drop(stage, [terminal], span, within=MINUTE)
    stage.script.readings[terminal, "battery_pct"] += [(span.start - 6 * DAY, 6), (span.start - HOUR, 83)]
    yield Incident("offline/lone", "offline.terminal", (UNDETERMINED, NOTHING_UNUSUAL), terminal=terminal, span=span)


def away_for_days(stage: Stage) -> Iterator[Incident]:
    """One terminal of a shop goes dark at closing time, as on every night, and three days on has not come back."""
    day, outages = stage.calendar.today - 3, stage.script.outages

    def was_well(terminal: Terminal) -> bool:
        return all(span.end < stage.calendar.at(day) for span in outages.get(terminal, ()))

    merchant = stage.merchant(lambda shop: shop.hours and was_well(shop.terminals[0]))
    terminal, closing = merchant.terminals[0], stage.calendar.at(day, max(merchant.hours or ()))
    span = Span(closing - CLOSING_JITTER, stage.calendar.now + DAY)
    outages[terminal].append(span)
    incident = Incident("offline/away_for_days", "offline.terminal_now", (UNDETERMINED,), terminal=terminal, span=span)
    yield incident
    yield replace(incident, form="offline.terminal")


def quiet_day(stage: Stage) -> Iterator[Incident]:
    span = _when(stage, needs_profile=True)
    nothing = Incident("offline/false_premise", "offline.area", (NOTHING_UNUSUAL,), span=span)
    area, pushed_area = stage.random.sample(stage.world.areas, 2)
    _coincidence(stage, pushed_area, span)
    yield replace(nothing, area=area)
    yield replace(nothing, kind="offline/false_premise+coincidence", area=pushed_area)
    yield replace(nothing, form="offline.terminal", terminal=stage.terminal(stage.world.terminals))
    merchant = stage.merchant(lambda shop: shop.hours and len(shop.terminals) > 1)
    closing = stage.calendar.at(stage.calendar.day_of(span.start), max(merchant.hours or ()))
    yield replace(
        nothing, kind="offline/nightly", form="offline.closing", merchant=merchant, span=Span(closing, closing + HOUR)
    )


FAULTS: tuple[Fault, ...] = (
    bad_config,
    partial(network, keys=("area", "carrier")),
    quiet_day,
    bad_release,
    partial(bad_config, variety="+coincidence"),
    partial(bad_config, variety="+weak"),
    partial(network, keys=("area", "carrier"), has_coincidence=True),
    partial(network, keys=("area",), has_coincidence=True),
    partial(network, keys=("carrier",)),
    platform,
    site,
    scattered,
    two_at_once,
    pushed_afterwards,
    still_down,
    partial(own_readings, cause="battery", key="battery_pct", values=(34, 19, 10, 3)),
    partial(own_readings, cause="weak_signal", key="signal_dbm", values=(-88, -103, -109, -113)),
    lone,
    during_a_carriers,
    spreading,
    away_for_days,
)
