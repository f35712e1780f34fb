from datetime import UTC, datetime

from apps.policy.rulings import Approval, Proposal

NOW = datetime(2026, 3, 10, 9, tzinfo=UTC)


def serials(count, first=0):
    return tuple(f"SN{number}" for number in range(first, first + count))


def proposal(**fields):
    """A push that an agent in `auto` mode may run unattended."""
    usual = {"agent": "A2", "tool": "push", "tier": "T1", "devices": serials(1), "confidence": 0.9}
    return Proposal(**usual | {"incident": "INC-1", "fingerprint_key": "stuck"} | fields)


def approved(proposed, **fields):
    approval = Approval(**{"approver": "sam", "digest": proposed.digest, "given_at": NOW} | fields)
    return proposed.model_copy(update={"approval": approval})
