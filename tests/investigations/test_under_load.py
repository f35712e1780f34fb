"""Neither a storm's own reports nor a huge question keeps a person waiting."""

from django_q.models import OrmQ

from apps.core.queues import Queue, front_of
from apps.investigations import service
from tests.support.cards import CARD
from tests.support.users import logged_in


def test_a_persons_question_goes_ahead_of_the_orchestrators(estate, make_user):
    for user in (None, make_user()):
        service.start_investigation("Why is SN-1 offline?", user)
    cluster = Queue.INVESTIGATIONS.cluster
    assert list(OrmQ.objects.order_by("pk").values_list("key", flat=True)) == [cluster, front_of(cluster)]


def test_a_huge_question_is_refused_without_being_redacted_whole(estate, make_user, monkeypatch):
    lengths, redact = [], service.redact_text
    monkeypatch.setattr(service, "redact_text", lambda text, known: lengths.append(len(text)) or redact(text, known))
    question = f"{'x' * (service.LONGEST_ECHO - 16)} {CARD} {'y' * 500_000}"
    refusal = logged_in(make_user()).post("/agents/investigations", {"question": question})
    assert (refusal.status_code, "2,000 characters at most" in refusal.text) == (422, True)
    assert max(lengths) <= service.LONGEST_ECHO
    assert CARD[:12] not in refusal.text
