"""How people ask about the servers."""

from apps.investigations.scope.kinds import Kind

SYSTEM = "tms|mms|jpos|switch|beam|erlang|server|backend|scrape target|target"
STRAIN = "memory|ram|heap|oom|leak|cpu|overload|under load|health|healthy|unhealthy"

# A question that names terminals, payments or a settlement is about those, whatever it suspects: hence the hints.
INFRA_KIND = Kind(
    "infra",
    "Servers and alerts",
    "Is the infrastructure healthy?",
    symptoms="""
        alert (<not>|) fire, (which|what|<is> there) alert,
        run queue, beam run queue, runqueue, (reversal|saf) (backlog|queue), (backlog|queue) of reversals,
        reversals (pile|back|build|queue) up, acquirer (link|connection), (link|connection) (to|with) acquirer
    """,
    hints=f"""
        ({SYSTEM}) (run out|run low on|use|high|) ({STRAIN}), ({STRAIN}) (on|in|usage on|) ({SYSTEM}), alert, alarm,
        ({SYSTEM}) (go|went|) (down|up|ok|okay|slow|crash), infra, infrastructure, prometheus, alertmanager, grafana
    """,
    loose_nouns="memory, heap, oom, cpu",
)
