"""What can be asked about rollouts, and about each terminal's upgrade."""

from dataclasses import replace

from apps.estate.facts.extracts import deployments
from apps.queries import fields
from apps.queries.datasets import Aggregate, Dataset, Field, Join, Measure, Type, where

_PACKAGE = Join(deployments.PACKAGES, "package_id")
_OF_PACKAGE = (
    fields.key_field("package_id", "The package's id.", "package", link="package", shown_with="version"),
    Field(
        "version",
        Type.TEXT,
        "The version that is rolled out.",
        (
            "app version",
            "release",
            "rollout",
            "(app|application|software) (release|rollout|version), roll out, app, build",
        ),
        is_dimension=True,
        via=_PACKAGE,
        told="to version {}",
    ),
    Field("package", Type.TEXT, "The package's name.", ("package name",), via=_PACKAGE, label="package name"),
)
_ROLLOUT_ID = replace(fields.key_field("rollout_id", "The rollout's id."), label="rollout number")
_RESULTS = {
    "success": (
        "successful",
        "succeeded",
        "installed",
        "upgraded",
        "successfully, succeed, updated, completed, successfully (installed|upgraded|updated)",
        "(installed|upgraded|updated) successfully",
    ),
    "failed": ("failure", "unsuccessful", "(fail|failed) to (install|upgrade|update|take|get), errored"),
    "under_way": ("in progress", "unfinished", "pending", "stuck, still going"),
    "waiting": ("not yet sent",),
}
_FINISHED = ("success", "failed")

UPGRADES = Dataset(
    name="upgrades",
    noun=("upgrade", "upgrades"),
    meaning="Each terminal's latest try of each package.",
    words=("update, install, installation, (app|software|ota) (upgrade|update|install), ota", "upgrade attempt"),
    loose_words=("included",),
    rows=deployments.upgrades,
    kept_warm=True,
    time="at",
    length="minutes",
    shown=("serial_number", "version", "at", "wave", "result", "remark", "model"),
    fields=(
        fields.SERIAL_NUMBER,
        fields.time_field("When it was sent."),
        fields.word_field("result", "How it ended, if it has.", "outcome", "status", "progress", **_RESULTS),
        Field("first_result", Type.TEXT, "How the first try ended.", values=dict.fromkeys(_RESULTS, ())),
        fields.flag_field("retried", "The terminal was tried more than once."),
        *_OF_PACKAGE,
        _ROLLOUT_ID,
        Field(
            "wave", Type.WHOLE, "Its wave; the first is the canary.", is_dimension=True, is_key=True, told="in wave {}"
        ),
        Field(
            "step",
            Type.TEXT,
            "The furthest step reached.",
            (
                "stage",
                "phase",
            ),
            {"download": ("downloading",), "install": ("installing", "install (step|stage|phase)")},
        ),
        Field("remark", Type.TEXT, "What the device said.", ("error", "reason"), is_quoted=True),
        Field("finished_at", Type.TIME, "When it ended.", ("finished",)),
        Field(
            "minutes", Type.NUMBER, "How long it took.", ("how long", "install time"), unit="minutes", label="duration"
        ),
    ),
    measures=(
        Measure("failures", Aggregate.COUNT, "How many failed.", where=where(result="failed")),
        Measure(
            "failure_rate",
            Aggregate.RATE,
            "The share of the finished latest tries that failed: where things stand.",
            where=where(result="failed"),
            among=where(result=_FINISHED),
        ),
        Measure(
            "success_rate",
            Aggregate.RATE,
            "The share of the finished latest tries that succeeded.",
            where=where(result="success"),
            among=where(result=_FINISHED),
            is_good=True,
        ),
        Measure(
            "first_try_failure_rate",
            Aggregate.RATE,
            "The share of the finished first tries that failed, which judges the package.",
            where=where(first_result="failed"),
            among=where(first_result=_FINISHED),
        ),
        fields.TERMINAL_COUNT,
        fields.MERCHANT_COUNT,
    ),
)

ROLLOUTS = Dataset(
    name="rollouts",
    is_minor=True,
    noun=("rollout", "rollouts"),
    meaning="Each rollout of a package. Its failures are among the upgrades.",
    words=(
        "roll out",
        "release",
        "deployment",
        "campaign",
        "(app|software) (rollout|release), rolled out, released, package",
    ),
    rows=deployments.ROLLOUTS,
    time="started_at",
    shown=("version", "rollout", "status", "started_at", "package_id"),
    fields=(
        replace(_ROLLOUT_ID, told="numbered {}"),
        Field("rollout", Type.TEXT, "Its name.", label="name"),
        fields.word_field(
            "status",
            "How it stands.",
            running=("in progress", "ongoing", "active"),
            paused=("halted", "stopped"),
            completed=("finished", "done"),
            rolled_back=("reverted",),
        ),
        *_OF_PACKAGE,
        Field("started_at", Type.TIME, "When it began.", ("date, when, start, began, begin, launch",), label="time"),
    ),
)
