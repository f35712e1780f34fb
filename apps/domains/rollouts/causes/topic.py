"""Why a rollout is failing: which package is meant, and whether more of it fails than usually does."""

from dataclasses import dataclass
from datetime import timedelta

from apps.analysis.usual import Excess, rules_out_a_rise
from apps.core import wording
from apps.domains.rollouts.tools import (
    get_device_upgrade_history,
    get_rollout_norm,
    get_rollout_status,
    segment_rollout_failures,
)
from apps.domains.shared.deployment_causes import above, cohort_asked_about, describe_cohort
from apps.estate.errors import EstateDown
from apps.estate.facts import records
from apps.estate.facts.cohorts import describe
from apps.estate.facts.deployments import FailingSegment, Failures
from apps.estate.facts.rollouts.progress import (
    ENOUGH_TO_CLEAR_EVERY_PART,
    UNLIKELY_IN_A_SOUND_ROLLOUT,
    PackageStatus,
    RolloutNorm,
    RolloutSegments,
    RolloutStatus,
)
from apps.estate.facts.rollouts.upgrades import SHARE_THAT_MATTERS, step_reached
from apps.investigations.evidence import Evidence, Inquiry, Unreadable, cite
from apps.investigations.report import Affected, Claim, Confidence
from apps.investigations.scope.subject import NeedsInput
from apps.investigations.subjects import read_terminal, serial_asked_about
from apps.investigations.topics import Answer, NothingUnusual, Situation, Topic

RECENT = timedelta(days=14)


@dataclass(kw_only=True)
class FailingRollout(Situation):
    package: PackageStatus
    status: Evidence[RolloutStatus]
    norm: Evidence[RolloutNorm] | None
    wave: int | None = None  # set where one wave alone is failing
    terminal: dict[str, str | None] | None = None  # the attributes of the terminal asked about

    @property
    def usual(self) -> Failures | None:
        return self.norm.data.usual if self.norm else None

    def pattern(self, inquiry: Inquiry) -> Evidence[RolloutSegments]:
        return inquiry.read(segment_rollout_failures, package_id=self.package.package_id, wave=self.wave)

    def faulty(self, segments: list[FailingSegment]) -> list[FailingSegment]:
        """Those that fail more than is usual. In a failing whole one must matter; in a sound one, be surer."""
        whole_is_failing = above(self.package.failures, self.usual) >= Excess.MARKED
        marked = [segment for segment in segments if above(segment, self.usual or segment.rest) >= Excess.MARKED]
        if not whole_is_failing:
            return [segment for segment in marked if segment.chance < UNLIKELY_IN_A_SOUND_ROLLOUT]
        least = 0 if self.terminal else SHARE_THAT_MATTERS * self.package.failures.failed
        return [segment for segment in marked if segment.failed >= least]

    def faults(self, pattern: RolloutSegments) -> list[FailingSegment]:
        return self.faulty(pattern.download_segments + pattern.install_segments)

    def is_failing(self, pattern: RolloutSegments) -> bool:
        return bool(self.faults(pattern)) or above(pattern.terminals, self.usual) >= Excess.MARKED


def orient(inquiry: Inquiry) -> FailingRollout | Answer:
    serial = serial_asked_about(inquiry)
    found = _terminals_package(inquiry, serial) if serial else _package_meant(inquiry)
    if isinstance(found, Answer):
        return found
    status = inquiry.read(get_rollout_status, package_id=found)
    if not status.data.packages:
        raise NeedsInput(f"There is no package {found}. Which package or version do you mean?")
    [package] = status.data.packages
    norm = inquiry.read_if_able(get_rollout_norm, package_id=found)
    rollout = FailingRollout(claims=[cite(_progress(package), status)], package=package, status=status, norm=norm)
    if norm and norm.data.usual:
        rollout.claims.append(cite(norm.data.summary(), norm))
    else:
        rollout.confidence = Confidence.MEDIUM_HIGH
        inquiry.admit("No other rollouts could be compared, so what usually fails here is unknown.")
    if inquiry.scope.package_id is None and not serial:
        rollout.confidence = Confidence.MEDIUM_HIGH  # another package may have been meant
    return _for_terminal(inquiry, rollout, serial) if serial else _for_group(inquiry, rollout)


def _package_meant(inquiry: Inquiry) -> int | Answer:
    """With none named, the one with most failures among those sent in the window, or else the newest."""
    scope = inquiry.scope
    if scope.package_id is not None:
        return scope.package_id
    was_dated, (start, end) = bool(scope.start), inquiry.window(RECENT)
    listed = inquiry.read(get_rollout_status, before=end, **cohort_asked_about(scope))
    sent = [package for package in listed.data.packages if package.last_pushed_at]
    current = [package for package in sent if package.last_pushed_at and package.last_pushed_at >= start]
    if not (candidates := current or ([] if was_dated else sent[:1])):
        text = f"No upgrade was sent {wording.period(start, end)}."
        return NothingUnusual(headline=text, claims=[cite(text, listed)], confidence=Confidence.MEDIUM_HIGH)
    chosen, *others = sorted(candidates, key=lambda p: -p.failures.failed * p.failures.share.rate)
    scope.assumptions.append(f"No package was named, so this is about {chosen.label()}.")
    for other in others[:3]:
        inquiry.mention(
            cite(f"In the same period, {other.label()} failed in {other.failures.phrase('upgrade')}.", listed)
        )
    return chosen.package_id


def _terminals_package(inquiry: Inquiry, serial: str) -> int | Answer:
    read_terminal(inquiry, serial)
    scope, history = inquiry.scope, inquiry.read(get_device_upgrade_history, serial_number=serial)
    if scope.package_id is not None:
        return scope.package_id
    upgrades = history.data.upgrades
    if scope.start and scope.end:
        upgrades = [
            row for row in upgrades if row.pushed_time and scope.start <= row.pushed_time < scope.end
        ] or upgrades
    if not upgrades:
        text = f"No upgrade was ever sent to terminal {serial}."
        return NothingUnusual(headline=text, claims=[cite(text, history)], confidence=Confidence.MEDIUM_HIGH)
    scope.assumptions.append(f"No package was named, so this is about package {upgrades[0].package_id}.")
    return upgrades[0].package_id


def _progress(package: PackageStatus) -> str:
    if not package.first_pushed_at:
        return f"No upgrade to {package.label()} has been sent."
    text = (  # `sent` also counts the upgrades that wait for their wave
        f"The upgrade to {package.label()} is meant for {wording.count(package.sent, 'terminal')}, and was first sent"
        f" at {wording.moment(package.first_pushed_at)}. Of those that finished, {package.failures.phrase()} failed"
    )
    if package.failures.failed:
        text += f": {package.failed_download:,} while downloading and {package.failed_install:,} while installing"
    rest = f" The {package.under_way:,} still waiting or under way are no failures." if package.under_way else ""
    return f"{text}.{rest}"


def _pattern_if_able(inquiry: Inquiry, rollout: FailingRollout) -> Evidence[RolloutSegments] | None:
    try:
        return rollout.pattern(inquiry)
    except Unreadable as failure:
        if isinstance(failure.reason, EstateDown):
            raise
        return None


def _for_group(inquiry: Inquiry, rollout: FailingRollout) -> FailingRollout | Answer:
    package, part = rollout.package, _part_asked_about(inquiry, rollout)
    asked = package.failures if part is None else part
    if not asked.total:
        headline = f"No upgrade to {package.label()} has finished{' there' if part else ''}, so none has failed."
        return _calm(rollout, headline, Confidence.MEDIUM_HIGH)
    pattern = _pattern_if_able(inquiry, rollout)
    if not pattern:
        return rollout if asked.failed else _calm(rollout, "None of these upgrades failed.", Confidence.MEDIUM_HIGH)
    level = above(asked, rollout.usual)
    if rollout.is_failing(pattern.data):
        if part is None or level > Excess.NONE:
            return rollout
        inquiry.mention(cite(f"The rollout is failing elsewhere. {pattern.data.summary()}", pattern))
        if part.failed > 1 and "excluding" not in inquiry.scope.segment:
            rollout.confidence = Confidence.MEDIUM
            return rollout
        return _calm(rollout, f"Upgrades to {package.label()} fail no more than usual there.", Confidence.MEDIUM)
    if level >= Excess.MARKED and part is not None:
        rollout.wave = inquiry.scope.wave
        return rollout
    hints = [above(each, rollout.usual) >= Excess.MARKED for each in pattern.data.elsewhere_by_attribute]
    segments = pattern.data.download_segments + pattern.data.install_segments
    rollout.claims.append(cite("No kind of device, network or region fails markedly more than that.", pattern))
    if level > Excess.NONE or segments or any(hints):
        inquiry.admit("Failures are a little above normal, in the whole or in a part, but by too little to assert.")
        confidence = Confidence.MEDIUM
    else:
        is_sure = (
            asked.total >= ENOUGH_TO_CLEAR_EVERY_PART
            and rules_out_a_rise(asked.share, rollout.usual.share if rollout.usual else None)
            and not any(above(each, rollout.usual) > Excess.NONE for each in pattern.data.elsewhere_by_attribute)
        )
        confidence = Confidence.HIGH if is_sure else Confidence.MEDIUM_HIGH
    return _calm(rollout, f"The rollout of {package.label()} fails no more than rollouts usually do.", confidence)


def _part_asked_about(inquiry: Inquiry, rollout: FailingRollout) -> Failures | None:
    cohort, wave = cohort_asked_about(inquiry.scope), inquiry.scope.wave
    if not cohort and wave is None:
        return None
    status = inquiry.read(get_rollout_status, package_id=rollout.package.package_id, wave=wave, **cohort)
    part = status.data.packages[0].failures
    where = wording.listed(filter(None, ["" if wave is None else f"wave {wave}", describe_cohort(cohort)]))
    rollout.claims.insert(0, cite(f"In {where}, {part.phrase('finished upgrade')} failed.", status))
    return part


def _for_terminal(inquiry: Inquiry, rollout: FailingRollout, serial: str) -> FailingRollout | Answer:
    history, label = inquiry.read(get_device_upgrade_history, serial_number=serial), rollout.package.label()
    upgrade = next((row for row in history.data.upgrades if row.package_id == rollout.package.package_id), None)
    pattern = _pattern_if_able(inquiry, rollout)
    is_failing = bool(pattern and rollout.is_failing(pattern.data))
    if not upgrade or upgrade.update_result != "failed":
        if pattern and is_failing:
            inquiry.mention(cite(f"The rollout is failing on other terminals. {pattern.data.summary()}", pattern))
        installed = bool(upgrade and upgrade.update_result == "success")
        did = "installed" if installed else "has not yet finished its upgrade to" if upgrade else "was never sent"
        rollout.claims.insert(0, cite(f"Terminal {serial} {did} {label}.", history))
        return _calm(rollout, rollout.claims[0].text, Confidence.HIGH if installed else Confidence.MEDIUM)

    own = cite(f"Terminal {serial} failed to {step_reached(upgrade.status)} {label}.", history)
    rollout.claims.insert(0, own)
    if upgrade.finish_time:
        inquiry.mark(upgrade.finish_time, own)
    rollout.terminal = read_terminal(inquiry, serial)[0].attributes()
    if not pattern:
        return rollout
    faults = rollout.faults(pattern.data)
    if any(s.holds(rollout.terminal) for s in faults) or above(pattern.data.elsewhere, rollout.usual) >= Excess.MARKED:
        return rollout
    for segment in faults:
        text = f"The rollout fails on {describe(segment.attributes)}, but this terminal is not among those."
        inquiry.mention(cite(text, pattern))
    headline = f"Terminal {serial} is one of the few that fail in any rollout; terminals like it install {label}."
    return _calm(rollout, headline, Confidence.MEDIUM)


def _calm(rollout: FailingRollout, headline: str, confidence: Confidence) -> NothingUnusual:
    return NothingUnusual(headline=headline, claims=rollout.claims, confidence=confidence.at_most(rollout.confidence))


ROLLOUT = Topic[FailingRollout](
    "rollout",
    orient,
    "Devices' error texts differ by vendor and were not relied on. Attributes are today's, not those at the time.",
    records.OF_UPGRADES,
)


@ROLLOUT.elaborates
def list_the_failed(inquiry: Inquiry, rollout: FailingRollout) -> None:
    pattern = rollout.pattern(inquiry)
    inquiry.report.affected = Affected(
        count=pattern.data.terminals.failed, evidence_id=pattern.id, field="failed_terminals"
    )


@ROLLOUT.elaborates
def follow_the_waves(inquiry: Inquiry, rollout: FailingRollout) -> None:
    package, status = rollout.package, rollout.status
    for wave in package.waves:
        if wave.first_pushed_at:
            text = f"Wave {wave.wave} began. Of its finished upgrades, {wave.failures.phrase()} failed."
            inquiry.mark(wave.first_pushed_at, cite(text, status))
    if len(package.waves) > 1 and above(package.waves[0].failures, rollout.usual) >= Excess.MARKED:
        text = f"The first wave already showed it, with {package.waves[0].failures.phrase()} failed."
        inquiry.mention(cite(text, status))
    inquiry.report.recovery = _state(package, status)


def _state(package: PackageStatus, status: Evidence[RolloutStatus]) -> Claim | None:
    states = {
        "running": "is still running",
        "paused": "is paused",
        "completed": "ran to its end",
        "rolled_back": "was rolled back",
    }
    return cite(f"The rollout {states[package.state]}.", status) if package.state in states else None
