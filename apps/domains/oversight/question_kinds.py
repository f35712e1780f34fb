"""How people ask about the agents' own work."""

from apps.investigations.scope.kinds import Kind

NAMES = {
    "A1": "fleet|fleet health",
    "A2": "config|configuration|config compliance|compliance",
    "A3": "rollout",
    "A4": "settlement",
    "A5": "risk|risk triage",
    "A6": "investigation",
    "A7": "orchestrator|orchestration",
    "A8": "infra|infra and switch",
}
AGENT = "|".join([*NAMES, "agent", "orchestrator", "tillwatch"])
DOING = (
    "act|done|doing|decide|propose|push|repush|re push|repeat|retry|resend|resent|pause|reboot|quarantine"
    "|expand|escalate"
    "|ignore|wait|block|perform|fix|roll back|decision|action|outcome|success rate|track record|result|anything|about"
)
STOPPED = "blocked|shadowed|rejected|expired|held|awaiting approval|waiting for approval|need approval"

# Another system's ticket may be called INC-12 too, and a helpdesk has agents: neither is enough alone.
AGENT_KIND = Kind(
    "agent",
    "What an agent did, and why",
    "How well are the agents doing?",
    symptoms=f"""
        ({AGENT}) (<not>|then|only|) ({DOING}), (what|how|how well) ({AGENT}), <record>, shadow mode, kill switch,
        (act|done|action|decide) (on|about|for) <incident>, (action|proposal|decision) (<record>|) ({STOPPED}),
        why (this|that) (blocked|shadowed|awaiting approval)
    """,
    loose_nouns=", ".join(NAMES),
    datasets=("actions", "decisions"),
)
