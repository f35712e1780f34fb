"""The file arrives and is refused: it is the wrong file, there is no room for it, or its content does not suit."""

from dataclasses import dataclass

from apps.analysis.usual import Excess
from apps.core import wording
from apps.domains.config.causes.situation import StalledPush
from apps.domains.config.causes.topic import PUSH
from apps.domains.config.tools import (
    compare_free_storage,
    compare_push_checksums,
    get_artifact_metadata,
    get_push_norm,
    segment_push_failures,
)
from apps.domains.shared.deployment_causes import above, blind_spot, lookalike_warning, possible_hiding_place, trust_in
from apps.domains.shared.suggestions import call_field_ops, suggest
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES, describe
from apps.estate.facts.config.pushes import PushNorm, Stage
from apps.estate.facts.config.refusals import ENOUGH_REFUSALS, ROOM_TO_UNPACK, Checksums, RefusalSegments
from apps.estate.facts.deployments import SEVERAL, FailingSegment, Failures
from apps.investigations.evidence import Evidence, Inquiry, cite
from apps.investigations.report import Confidence, SuggestedAction
from apps.investigations.topics import Refuted, Supported, Untested, Verdict

# A refusal outweighs a retry that is stuck; what is the terminal's own outweighs what it shares.
SHARED_FAULT, WRONG_FILE, OWN_FAULT = 1.1, 1.2, 1.3


def _not_refused(push: StalledPush) -> Refuted:
    return push.not_stuck_at("The terminal has not refused it.", "No more terminals refused it than usually do.")


def _checksums(inquiry: Inquiry, push: StalledPush) -> tuple[Evidence[Checksums], Evidence[Checksums]]:
    """Those asked about, or everyone if they reported none; and everyone."""
    tool, template_id = compare_push_checksums, push.template.template_id
    own = inquiry.read(tool, template_id=template_id, **push.cohort)
    everyone = inquiry.read(tool, template_id=template_id)
    return own if own.data.received else everyone, everyone


def _got_wrong_file(checksums: Checksums, push: StalledPush) -> bool:
    """Whether most of those that are stuck did."""
    reporters = checksums.as_built + checksums.other
    stuck = push.stages.get(Stage.REFUSED, 0) + push.stages.get(Stage.NOT_APPLIED, 0)
    return 2 * checksums.other > (reporters if push.one else min(stuck, reporters))


@PUSH.cause("push.corrupt_artifact", "Terminals receive a file other than the one built.", rank=1)
def corrupt_artifact(inquiry: Inquiry, push: StalledPush) -> Verdict:
    answered = push.stages.get(Stage.REFUSED) or push.stages.get(Stage.NOT_APPLIED)
    if not answered:
        return push.not_stuck_at("The terminal has answered no push of it.", "Those that receive the file accept it.")
    own, everyone = _checksums(inquiry, push)
    if not own.data.received:
        return Untested(
            "No received checksum can be compared with a built one.",
            "The checksum of the file that a terminal downloads differs from the built one.",
        )
    reporters = wording.count(everyone.data.as_built + everyone.data.other, "terminal")
    if not _got_wrong_file(own.data, push):
        whose = "that it reported" if push.one and own is not everyone else "that terminals report"
        return Refuted(cite(f"The checksum {whose} is that of the file as built.", own))

    label, others = push.template.label(), everyone.data.other
    text = f"Of {reporters} that reported a checksum, {others:,} got a file other than the built one."
    claims = [cite(text + (" This is one of them." if push.one and own is not everyone else ""), everyone, own)]
    artifacts = inquiry.read_if_able(get_artifact_metadata, template_id=push.template.template_id)
    if artifacts and any(file.exists and file.checksum not in own.data.built for file in artifacts.data.on_disk):
        claims.append(cite("The file on disk also differs from the one built.", artifacts))
    return Supported(
        headline=f"The file delivered for {label} is not the one that was built.",
        claims=claims,
        culprit={"template_id": push.template.template_id},
        confidence=Confidence.HIGH if others >= SEVERAL else Confidence.MEDIUM,
        weight=WRONG_FILE * answered,
        would_confirm=["After the file is rebuilt, a terminal reports the built checksum and accepts it."],
        actions=push.suggest(
            suggest(
                f"Rebuild the file for {label}.",
                "T1",
                "regenerate_config_artifact",
                template_id=push.template.template_id,
            ),
            push.again("once it is rebuilt"),
        ),
    )


@dataclass
class Refusals:
    """Who else refused the template, set against what is usual."""

    pattern: Evidence[RefusalSegments]
    norm: Evidence[PushNorm] | None
    segments: list[FailingSegment]  # those above normal that hold the terminals asked about
    all_segments: list[FailingSegment]

    @property
    def usual(self) -> Failures | None:
        return self.norm.data.refused if self.norm else None

    @property
    def spread(self) -> Failures:
        return self.pattern.data.elsewhere if self.all_segments else self.pattern.data.terminals

    @property
    def spread_level(self) -> Excess:
        return above(self.spread, self.usual) if self.spread.failed >= SEVERAL else Excess.NONE

    @property
    def is_everywhere(self) -> bool:
        """Beside a segment, the rest must refuse it in earnest: a few stragglers make no second fault."""
        return self.spread_level >= (Excess.CLEAR if self.all_segments else Excess.MARKED)


def _refusals(inquiry: Inquiry, push: StalledPush) -> Refusals:
    template_id = push.template.template_id
    pattern = inquiry.read(segment_push_failures, template_id=template_id)
    refusals = Refusals(pattern, inquiry.read_if_able(get_push_norm, template_id=template_id), [], [])
    known = push.one.terminal.attributes() if push.one else push.cohort
    for segment in pattern.data.segments:
        if above(segment, refusals.usual or segment.rest) >= Excess.MARKED:
            refusals.all_segments.append(segment)
            if all(known.get(name, value) == value for name, value in segment.attributes.items()):
                refusals.segments.append(segment)
    return refusals


def _if_file_is_wrong(inquiry: Inquiry, push: StalledPush) -> Refuted | None:
    tool, template_id = compare_push_checksums, push.template.template_id
    if inquiry.read_if_able(tool, template_id=template_id):
        own, _ = _checksums(inquiry, push)
        if _got_wrong_file(own.data, push):
            return Refuted(cite("The file refused is not the one built, so its content is not to blame.", own))
    return None


def _if_content_is_clear(inquiry: Inquiry, push: StalledPush) -> Refuted | None:
    return _if_file_is_wrong(inquiry, push) if Stage.REFUSED in push.stages else _not_refused(push)


@PUSH.cause("push.bad_template", "The right file arrives, and is refused everywhere.", rank=2)
def bad_template(inquiry: Inquiry, push: StalledPush) -> Verdict:
    if cleared := _if_content_is_clear(inquiry, push):
        return cleared
    refusals, label = _refusals(inquiry, push), push.template.label()
    pattern, spread = refusals.pattern, refusals.spread
    outside = wording.listed(describe(segment.attributes) for segment in refusals.all_segments)
    among = f"Outside {outside}" if outside else "Of all that answered"
    if not refusals.is_everywhere:
        if not outside and spread.total - spread.failed < SEVERAL:
            return Untested("Too few terminals have answered to tell.", "Other terminals refuse the same template.")
        return Refuted(cite(f"{among}, {spread.phrase('terminal')} refused it.", pattern))
    checksums = inquiry.read_if_able(compare_push_checksums, template_id=push.template.template_id)
    if not (checksums and checksums.data.received):
        return Untested(f"{among}, {spread.phrase()} refused it, but a damaged file would be refused just the same.")

    claims = [
        cite(f"{among}, {spread.phrase('terminal')} refused it, and no segment of them stands out.", pattern),
        cite(f"The file reached {wording.count(checksums.data.as_built, 'terminal')} as it was built.", checksums),
    ]
    if push.one and refusals.norm and refusals.usual:
        claims.append(cite(refusals.norm.data.summary(), refusals.norm))
    is_clear = refusals.spread_level is Excess.CLEAR and spread.failed >= ENOUGH_REFUSALS
    confidence = Confidence.HIGH if is_clear else Confidence.MEDIUM_HIGH
    if part := possible_hiding_place(pattern.data.elsewhere, pattern.data.elsewhere_by_attribute, refusals.usual):
        claims.append(cite(f"Too few refused it outside {describe(part.attributes)} to rule that out.", pattern))
        confidence = Confidence.MEDIUM
    return Supported(
        headline=f"The content of {label} is at fault: it arrives intact, and terminals of every kind refuse it.",
        claims=claims,
        culprit={"template_id": push.template.template_id},
        confidence=confidence,
        weight=SHARED_FAULT * push.stages[Stage.REFUSED],
        would_confirm=["A bench terminal accepts the version before it, and refuses this one."],
        actions=push.suggest(
            suggest(
                f"Quarantine {label}, so that it is no longer pushed, and correct it.",
                "T3",
                "quarantine_template",
                template_id=push.template.template_id,
            )
        ),
    )


@PUSH.cause("push.incompatible", "The right file arrives, and one kind of terminal refuses it.", rank=3)
def incompatible(inquiry: Inquiry, push: StalledPush) -> Verdict:
    if cleared := _if_content_is_clear(inquiry, push):
        return cleared
    refusals, label = _refusals(inquiry, push), push.template.label()
    pattern = refusals.pattern
    if not refusals.segments:
        if refusals.all_segments:
            named = describe(refusals.all_segments[0].attributes)
            return Refuted(cite(f"It is refused with {named}, which the question is not about.", pattern))
        denial = Refuted(cite("No kind of terminal refuses it more than the rest.", pattern))
        return blind_spot(pattern.data.missing_attributes, DEVICE_ATTRIBUTES) or denial

    segment, named = refusals.segments[0], describe(refusals.segments[0].attributes)
    claims = [
        cite(
            f"With {describe(each.attributes)}, {each.phrase('terminal')} refused it,"
            f" against {each.rest.phrase()} of the rest.",
            pattern,
        )
        for each in refusals.all_segments
    ]
    if push.one:
        claims.append(cite(f"This terminal has {named}.", push.one.found))
    if segment.lookalikes:
        claims.append(cite(lookalike_warning(segment), pattern))
    confidence = trust_in(segment, DEVICE_ATTRIBUTES)
    beyond_the_rest = segment.failed - segment.total * refusals.spread.share.rate
    leads = 2 * beyond_the_rest > (segment.failed if push.one else pattern.data.terminals.failed)
    return Supported(
        headline=f"Terminals with {named} refuse {label}: it does not suit them.",
        claims=claims,
        culprit={**segment.attributes},
        confidence=confidence if len(refusals.segments) == 1 else confidence.at_most(Confidence.MEDIUM_HIGH),
        weight=(SHARED_FAULT + (0.05 if leads else -0.05)) * push.stages[Stage.REFUSED],
        would_confirm=[f"A bench terminal with {named} refuses it, and one without accepts it."],
        actions=push.suggest(
            SuggestedAction(
                description=f"Keep {named} out of this template's group, until a version suits it.", risk_tier="T3"
            )
        ),
    )


@PUSH.cause("push.storage_full", "The terminal has no room for the file.", rank=4)
def storage_full(inquiry: Inquiry, push: StalledPush) -> Verdict:
    if Stage.REFUSED not in push.stages:
        return _not_refused(push)
    storage = inquiry.read(compare_free_storage, template_id=push.template.template_id, **push.cohort)
    data, file_mb = storage.data, storage.data.file_mb
    if not (data.readings and file_mb):
        return _without_readings(inquiry, push)
    least = data.readings[0]
    if push.one:
        text = f"It reported {least.free_mb:,g} MB free on {wording.moment(least.reported_at)}."
        is_short, is_tight = least.free_mb < file_mb, least.free_mb < ROOM_TO_UNPACK * file_mb
    else:
        text = data.summary()
        is_short, is_tight = (
            data.short_of_room >= max(SEVERAL, 0.8 * data.with_reading),
            2 * data.short_of_room > data.with_reading,
        )
    text += f" The file is {file_mb:,g} MB."
    if not is_tight:
        return Refuted(cite(text, storage))
    if push.one:
        inquiry.mark(least.reported_at, cite(f"The terminal reported {least.free_mb:,g} MB free.", storage))
    return Supported(
        headline=f"There is no room on {push.whom} for {push.template.label()}.",
        claims=[cite(text, storage)],
        confidence=Confidence.HIGH if is_short else Confidence.MEDIUM,
        weight=(OWN_FAULT if is_short else 1) * push.stages[Stage.REFUSED],
        would_confirm=["The push is accepted once room has been freed."],
        actions=push.suggest(
            call_field_ops(
                f"Have field operations free storage on {push.whom}.",
                "It has no room for a template.",
                push.serial_number,
            ),
            push.again("after that"),
        ),
    )


def _without_readings(inquiry: Inquiry, push: StalledPush) -> Verdict:
    """Most terminals report no storage. Where many refuse alike, the others' readings or their mere number decide."""
    template_id = push.template.template_id
    others = inquiry.read(compare_free_storage, template_id=template_id)
    if wrong_file := _if_file_is_wrong(inquiry, push):
        return Refuted(wrong_file.claim.model_copy(update={"text": "The wrong file explains the refusal."}))
    refusals = _refusals(inquiry, push)
    if (refusals.segments or refusals.is_everywhere) and 2 * others.data.short_of_room <= others.data.with_reading:
        return Refuted(cite(f"The refusal is not one terminal's own. {others.data.summary()}", others))
    return Untested(
        "No reading of free storage from around the refusal can be set against the file's size.",
        "The terminal has less free storage than the file needs.",
    )
