"""What can be asked about templates, their pushes, and the terminals that are behind."""

from dataclasses import replace

from apps.estate.facts.extracts import deployments
from apps.queries import fields
from apps.queries.datasets import ADJECTIVE, Aggregate, Dataset, Field, Join, Measure, Type, where
from apps.queries.query import Filter

_TEMPLATE_ID = fields.key_field("template_id", "The template's id.", "template", link="template", shown_with="template")
_NAME = Field("template", Type.TEXT, "The template's name.", ("template name",), label="template name")
_OF_TEMPLATE = (_TEMPLATE_ID, replace(_NAME, via=Join(deployments.TEMPLATES, "template_id")))
_VERSION = Field("version", Type.TEXT, "The template's version.", is_dimension=True, told="of version {}")
_CONFIG_TYPE = Field(
    "config_type",
    Type.TEXT,
    "What it configures.",
    ("type",),
    values={
        "parameter": ("parameters", "param", "(param|parameter) config"),
        "emv_config": (
            "emv",
            "emv configuration",
        ),
        "keys_config": ("key, key config",),
        "application": (),
    },
    is_open=True,
    is_dimension=True,
    told=ADJECTIVE,
)
_ANSWERED = where(status=("acknowledged", "failed"))

PUSHES = Dataset(
    name="pushes",
    noun=("push", "pushes"),
    meaning="Each push of a template to a terminal.",
    words=("(config|configuration|template) (push|update), push attempt, pushed, reach, reached",),
    loose_words=("config, configuration, received, update",),
    rows=deployments.pushes,
    kept_warm=True,
    time="at",
    shown=("serial_number", "at", "template_id", "version", "status", "error"),
    fields=(
        fields.SERIAL_NUMBER,
        fields.time_field("When it was queued."),
        fields.flag_field("stuck", "Not sent, or not answered, within 15 minutes.", "stalled, hanging"),
        fields.word_field(
            "status",
            "How far it has got.",
            "result",
            "outcome",
            needs_label=("sent",),
            pending=(
                "queued",
                "unsent, backlog",
                "stuck (in|at|on|as|) (pending|the queue), waiting, (never|not) sent, waiting to be sent",
                "(not|havent|hasnt) (yet|) been sent",
            ),
            sent=(
                "unanswered, (no|without|without an|never got an|got no) (answer|reply|response|ack)",
                "sent (but|and) (never|not|not yet) (been|) (acknowledged|acked|answered), (never|not) answered",
                "sent (but|and) the (device|terminal) (never|didnt|did not) (answered|answer|acknowledged|replied)",
                "(awaiting|waiting for) (an|) (ack|acknowledgement|answer|reply|response)",
            ),
            acknowledged=(
                "acked",
                "accepted",
                "successful",
                "succeeded",
                "ack, acknowledgement, success, successfully, applied, (go|went) through",
            ),
            failed=("refused", "rejected", "failure", "nak, nacked, errored, failed to (apply|take)"),
        ),
        _CONFIG_TYPE,
        *_OF_TEMPLATE,
        _VERSION,
        Field("error", Type.TEXT, "The device's reason for refusing it.", ("error message, reason",), is_quoted=True),
        Field(
            "triggered_by",
            Type.TEXT,
            "Who or what asked for it.",
            ("trigger, who (triggered|sent|started)",),
            is_dimension=True,
            is_quoted=True,
        ),
        Field("sent_at", Type.TIME, "When it was sent."),
        Field("answered_at", Type.TIME, "When the terminal answered."),
        Field(
            "seconds_to_answer",
            Type.NUMBER,
            "From sending to answer.",
            ("time to (ack|acknowledge), (ack|response) time",),
            unit="seconds",
            label="time to answer",
        ),
    ),
    measures=(
        Measure("failures", Aggregate.COUNT, "How many failed.", where=where(status="failed")),
        Measure(
            "failure_rate",
            Aggregate.RATE,
            "The share of the answered pushes that failed.",
            where=where(status="failed"),
            among=_ANSWERED,
        ),
        Measure(
            "success_rate",
            Aggregate.RATE,
            "The share of the answered pushes that were acknowledged.",
            ("ack rate", "acknowledgement rate", "acknowledgment rate", "acceptance rate"),
            where=where(status="acknowledged"),
            among=_ANSWERED,
            is_good=True,
        ),
        fields.TERMINAL_COUNT,
        fields.MERCHANT_COUNT,
    ),
)

TEMPLATES = Dataset(
    name="templates",
    is_minor=True,
    noun=("template", "templates"),
    meaning="Each version of a configuration template, without its content.",
    words=("config template", "profile", "configuration template, template version"),
    loose_words=("config", "configuration"),
    rows=deployments.TEMPLATES,
    time="added_at",
    conditions={"inactive, retired, superseded": Filter(field="active", values=[False])},
    shown=("template_id", "config_type", "version", "for_vendor", "for_model", "active", "added_at"),
    fields=(
        replace(_TEMPLATE_ID, told="numbered {}"),
        _NAME,
        fields.flag_field("active", "It is a target for its type, vendor and model.", "current", "live"),
        _CONFIG_TYPE,
        _VERSION,
        Field("for_vendor", Type.TEXT, "The vendor that it is for, if only one.", ("vendor",), label="vendor"),
        Field("for_model", Type.TEXT, "The model that it is for, if only one.", ("model",), label="model"),
        fields.time_field("When it was added.", "added_at"),
    ),
)

DRIFT = Dataset(
    name="drift",
    is_minor=True,
    noun=("version off its target", "versions off their target"),
    meaning="Each terminal and type of configuration whose reported version is not its target template's.",
    words=(
        "drifted",
        "off target",
        "out of date",
        "outdated",
        "non-compliant",
        "out of compliance",
        "(are|is|fallen|running|lagging) behind, behind (on|with|their target|the target|target)",
        "config drift, drift, out of sync, stale, (on|running|have|has|with) (an|the|) (old|older|wrong)",
        "(not|arent|isnt|dont have|doesnt have|havent got) (on|running|at|) (the|their|its|) "
        "(latest|target|current|active|newest)",
        "(not|arent) up to date, noncompliant",
    ),
    loose_words=("config", "configuration", "version"),
    opposite_words=(
        "up to date, compliant, in sync, on target",
        "(on|at|with|run|running|using|have|has|got) (the|their) (latest|newest|current|target)",
    ),
    rows=deployments.DRIFT,
    shown=("serial_number", "config_type", "reported_version", "target_version", "template_id"),
    fields=(
        fields.SERIAL_NUMBER,
        _CONFIG_TYPE,
        *_OF_TEMPLATE,
        Field("target_version", Type.TEXT, "The version that it should have.", ("target",), is_dimension=True),
        Field("reported_version", Type.TEXT, "The version that it has.", is_dimension=True),
    ),
    measures=(fields.TERMINAL_COUNT, fields.MERCHANT_COUNT),
)

GROUP_CHANGES = Dataset(
    name="group_changes",
    is_minor=True,
    noun=("change to a group rule", "changes to group rules"),
    meaning="Each change to the rule that puts terminals in a group.",
    words=("(terminal|) group rule (change|), (changed|touched|edited) the (terminal|) group rule",),
    rows=deployments.GROUP_CHANGES,
    time="at",
    shown=("group_name", "at", "changed_by", "description"),
    fields=(
        Field("group_name", Type.TEXT, "The group.", label="group"),
        fields.time_field("When it was made."),
        Field("changed_by", Type.TEXT, "Who made it.", ("who",), told="made by {}", label="author"),
        Field("description", Type.TEXT, "What changed."),
    ),
)
