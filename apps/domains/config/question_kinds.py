"""How people ask about configuration."""

from apps.investigations.report import Report
from apps.investigations.scope.found import filters_of, window_of
from apps.investigations.scope.kinds import PLACES, Found, Kind
from apps.queries.query import Filter, Query

# How a push ends, for each cause that does not end in a refusal.
ENDS = {"push.not_applied": "acknowledged", "push.queue_stuck": "pending", "push.device_offline": "sent"}


def _stalled(report: Report) -> Found:
    scope = report.scope.model_copy(update={"template_id": report.culprit.get("template_id", report.scope.template_id)})
    ended = Filter(field="status", values=[ENDS.get(report.cause or "", "failed")])
    rows = Query(dataset="pushes", filters=[*filters_of(scope, "pushes"), ended], window=window_of(scope))
    return Found(rows)


PUSH_KIND = Kind(
    "push",
    "Configuration pushes",
    "Why are configuration pushes to {subject} failing?",
    (*PLACES, "template"),
    symptoms="(param|parameter|config|emv) push (for|to|) (<terminal>|) dropped",
    nouns="""
        param, parameter, emv, config, configuration, template, <template>,
        key (config|push|update|version|load|injection), keys, capk, settings, checksum, artefact, artifact
    """,
    loose_nouns=(
        "push, repush, acknowledge, ack, <terminal> (<not>|) (take|get|) (update|version), <terminal> "
        "(behind|outdated|stale|out of date)"
    ),
    details={
        "config_type": {
            "emv_config": "emv, capk, kernel, (emv|kernel) (param|parameter)",
            "keys_config": "key, key (param|parameter)",
            "parameter": "param, parameter",
            "application": "(app|application) (config|configuration)",
        }
    },
    datasets=("pushes",),
    found=_stalled,
)
DIFFERENCE_KIND = Kind(
    "lookup.difference",
    "What changed in a template",
    "What changed in the template?",
    ("template",),
    symptoms="""
        (change|differ|different|difference|diff|new) (between|in|with|from|about|for|) (template|) <template>,
        compare <template>, <template> (differ|different|change|diff|vs|versus|compare), what <template> change,
        what change (between|in|with|from) (template|) <template>
    """,
    is_look_up=True,
)
