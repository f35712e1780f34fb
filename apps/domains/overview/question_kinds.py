from apps.investigations.scope.kinds import Kind

BRIEF_KIND = Kind(
    "brief",
    "What needs someone now",
    "Anything I should worry about?",
    symptoms="""
        (worry|worried|concerned) about, need (me|someone|anyone|attention), brief me, briefing, handover, catch me up,
        (shift|morning|<part>) brief, what (i|) miss, since last shift,
        everything (ok|okay|fine|alright|good), health check, anything (i|) should know
    """,
    facts="brief",
    is_look_up=True,
)
