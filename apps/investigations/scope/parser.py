from apps.investigations.scope.subject import NeedsInput, Scope


def parse_question(question: str, earlier: Scope | None = None) -> Scope:
    """A follow-up keeps whatever of the `earlier` scope it does not restate."""
    raise NeedsInput("What would you like to know? Name a terminal, a payment, a merchant or an area, and a time.")
