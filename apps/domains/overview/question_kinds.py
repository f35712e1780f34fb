from apps.investigations.scope.kinds import Kind

BRIEF_KIND = Kind(
    "brief",
    "What needs someone now",
    "Anything I should worry about?",
    {
        r"(?:anything|something|what)(?: \S+){0,4} (?:worry|worried|concerned) about": 10,
        r"(?:anything|what) (?:that )?needs? (?:me|someone|anyone|(?:my |our )?attention)": 10,
        r"brief me|(?:the|my|a|shift|morning) (?:brief|briefing|handover)|catch me up|what did (?:i|we) miss": 10,
        r"what(?: has|s)? happened since (?:the |my )?last shift": 10,
    },
)
