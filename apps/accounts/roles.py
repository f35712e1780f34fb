from django.db.models import TextChoices


class Role(TextChoices):
    """Each role is a Django group of the same name."""

    OPERATOR = "operator"
    SUPERVISOR = "supervisor"
    AUDITOR = "auditor"
    INTEGRATION = "integration"


# Auditors read and export, and start nothing.
ASKING_ROLES = frozenset({Role.OPERATOR, Role.SUPERVISOR, Role.INTEGRATION})
ADMIN_ROLES = frozenset({Role.SUPERVISOR, Role.AUDITOR})
