"""Why terminals refuse a template: the file that they got, the room that they had, and what kind they are."""

import re
from collections import Counter
from datetime import datetime, timedelta

from django.db.models import Count, Max, Q
from django.db.models.fields.json import KT
from pydantic import Field

from apps.analysis.chance import binomial_tail
from apps.analysis.usual import Share
from apps.core import wording
from apps.estate.facts import deployments
from apps.estate.facts.cohorts import DEVICE_ATTRIBUTES, describe
from apps.estate.facts.config.pushes import NormSearch, TemplateCohort, get_push_norm
from apps.estate.facts.config.templates import OneTemplate
from apps.estate.facts.deployments import FailingSegment, Failures, Slice
from apps.estate.facts.reading import present
from apps.estate.facts.shapes import Result, Row
from apps.estate.identity import having
from apps.estate.models import ConfigFile, Push, StatusItem

ANSWERED = ("acknowledged", "failed")
SHA_256 = re.compile(r"[0-9a-f]{64}")
MEGABYTES = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(?:mb)?", re.IGNORECASE)
BYTES_IN_A_MEGABYTE = 10**6
ENOUGH_REFUSALS = 10  # to be sure that a template is refused everywhere
UNLUCKY = 0.01  # the chance that a sound template is stopped by the refusals of one step
LEAST_USUAL = 0.02  # the share of pushes that any sound template may have refused
ROOM_TO_UNPACK = 2  # times the file's size
READING_BEFORE, READING_AFTER = timedelta(days=7), timedelta(days=1)
ACCEPTED, REFUSED = Count("id", filter=Q(status="acknowledged")), Count("id", filter=Q(status="failed"))


class ReceivedFile(Row):
    checksum: str
    is_as_built: bool
    terminals: int


class Checksums(Result):
    built: list[str]
    as_built: int = Field(description="terminals whose last reported checksum is that of a built file")
    other: int = Field(description="terminals whose last reported checksum is not")
    received: list[ReceivedFile]

    def summary(self) -> str:
        if not self.built:
            return "No checksum was recorded at build time."
        return f"{wording.count(self.as_built, 'terminal')} received the file as built, and {self.other:,} another."


def compare_push_checksums(args: TemplateCohort) -> Checksums:
    """The checksums that terminals say they received for a template, against those recorded when it was built."""
    built = built_checksums(args.template_id)
    replies = args.pushes().filter(status__in=ANSWERED).order_by("inserted_at", "id")
    reported = replies.values_list("serial_number", KT("push_details__checksum"))
    latest = {serial: checksum for serial, text in reported if built and (checksum := checksum_in(text))}
    counts = Counter(latest.values())
    as_built = sum(counts[checksum] for checksum in built)
    received = [
        ReceivedFile(checksum=checksum, is_as_built=checksum in built, terminals=terminals)
        for checksum, terminals in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]
    return Checksums(built=built, as_built=as_built, other=len(latest) - as_built, received=received)


def built_checksums(template_id: int) -> list[str]:
    files = ConfigFile.objects.filter(template_id=template_id).values_list("checksum", flat=True)
    return sorted(set(filter(None, map(checksum_in, files))))


def checksum_in(text: object) -> str | None:
    """Anything but a SHA-256, such as "n/a", says nothing of the file."""
    digits = str(text).strip().lower().removeprefix("sha256:")
    return digits if SHA_256.fullmatch(digits) else None


class Room(Row):
    serial_number: str
    free_mb: float
    reported_at: datetime
    refused_at: datetime


class FreeStorage(Result):
    file_mb: float | None
    refused: int
    with_reading: int
    short_of_room: int
    readings: list[Room] = Field(description="least room first")

    def summary(self) -> str:
        known = f"Of {wording.count(self.refused, 'terminal')} that refused it, {self.with_reading:,} reported storage"
        return f"{known}, and {self.short_of_room:,} had less than the file needs."


def compare_free_storage(args: TemplateCohort) -> FreeStorage:
    """For terminals that refused a template: their free storage around their last refusal, against the file's size."""
    size = ConfigFile.objects.filter(template_id=args.template_id).aggregate(size=Max("file_size"))["size"]
    answers = args.pushes().values("serial_number").annotate(accepted=ACCEPTED, refused=REFUSED)
    refusers = answers.filter(accepted=0, refused__gt=0).values_list("serial_number")
    refused_at = dict(refusers.annotate(at=Max("inserted_at", filter=Q(status="failed"))))
    readings = sorted(rooms_around(refused_at), key=lambda room: (room.free_mb, room.serial_number))
    file_mb = size and size / BYTES_IN_A_MEGABYTE
    return FreeStorage(
        file_mb=file_mb,
        refused=len(refused_at),
        with_reading=len(readings),
        short_of_room=sum(room.free_mb < (file_mb or 0) for room in readings),
        readings=readings,
    )


def rooms_around(refused_at: dict[str, datetime]) -> list[Room]:
    """Each terminal's reading nearest in time to its refusal."""
    if not refused_at:
        return []
    span = min(refused_at.values()) - READING_BEFORE, max(refused_at.values()) + READING_AFTER
    items = StatusItem.objects.filter(item_key="free_storage_mb", reported_at__range=span).order_by("reported_at", "id")
    rooms: dict[str, Room] = {}
    for serial, text, at in having(
        items.values_list("serial_number", "item_value", "reported_at"), "serial_number", refused_at
    ):
        moment, number = refused_at.get(serial), MEGABYTES.fullmatch((text or "").strip())
        if not (moment and number and moment - READING_BEFORE <= at <= moment + READING_AFTER):
            continue
        # Room may have been freed since, so a later reading counts only for want of one from the day before.
        if at <= moment or serial not in rooms or moment - rooms[serial].reported_at > READING_AFTER:
            rooms[serial] = Room(serial_number=serial, free_mb=float(number[1]), reported_at=at, refused_at=moment)
    return list(rooms.values())


def _refused_only_a_damaged_file(template_id: int) -> set[str]:
    """One that gave no checksum is taken to have got the damaged file, while most of the others did."""
    if not (
        present(Push, "push_details") and present(ConfigFile, "checksum") and (built := built_checksums(template_id))
    ):
        return set()
    refusals = Push.objects.filter(template_id=template_id, status="failed")
    rows = refusals.values_list("serial_number", KT("push_details__checksum"), "inserted_at")
    told = [(serial, checksum_in(text), at) for serial, text, at in rows]
    damaged = [at for _, checksum, at in told if checksum and checksum not in built]
    intact = {serial for serial, checksum, _ in told if checksum in built}
    until = max(damaged) if len(damaged) > len(intact) else None
    unknown = {serial for serial, checksum, at in told if not checksum and not (until and at <= until)}
    return {serial for serial, _, _ in told} - intact - unknown


class RefusalSegments(Result):
    terminals: Failures = Field(description="those that answered; `failed` never accepted it")
    segments: list[FailingSegment]
    elsewhere: Failures = Field(description="outside every segment")
    elsewhere_by_attribute: list[Slice]
    missing_attributes: list[str]

    def summary(self) -> str:
        named = "; ".join(describe(segment.attributes) for segment in self.segments)
        where = f"Refusals gather in {named}." if named else "No segment stands out."
        return f"Of the terminals that answered, {self.terminals.phrase()} refused it. {where}"


def segment_push_failures(args: OneTemplate) -> RefusalSegments:
    """The fewest attributes that explain which terminals refused a template, among those that answered, if any do.

    Refusals of a damaged file say nothing of the template, and are left out.
    """
    deployments.require_whole_estate()
    answers = Push.objects.filter(template_id=args.template_id, status__in=ANSWERED)
    accepted = set(answers.filter(status="acknowledged").values_list("serial_number", flat=True))
    terminals = deployments.with_profiles(answers.distinct().order_by("serial_number"), "serial_number")
    left_out = _refused_only_a_damaged_file(args.template_id) - accepted
    cells = deployments.cells_of(
        [(profile, serial not in accepted) for profile, (serial,) in terminals if serial not in left_out]
    )
    segments = deployments.failing_segments(cells, DEVICE_ATTRIBUTES)
    elsewhere = deployments.outside(segments, cells)
    return RefusalSegments(
        terminals=deployments.tally(cells),
        segments=segments,
        elsewhere=deployments.tally(elsewhere),
        elsewhere_by_attribute=deployments.slices(elsewhere),
        missing_attributes=deployments.missing_attributes(),
    )


def are_beyond_chance(refused: Share, template_id: int) -> bool:
    """Whether more of its pushes were refused than a sound template's are."""
    usual = get_push_norm(NormSearch(template_id=template_id)).refused
    rate = max(usual.share.rate if usual else 0, LEAST_USUAL)
    return 2 * refused.failed > refused.total or binomial_tail(*refused, rate) < UNLUCKY
