from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from apps.llm.errors import LimitReached, ModelError
from apps.llm.messages import ModelChoice, Provider, Usage
from apps.llm.models import ModelCall, Price
from apps.policy.meter import Meter
from apps.policy.models import Agent, Policy, Switch
from apps.policy.switches import is_local_only

pytestmark = pytest.mark.django_db
PRICED = ModelChoice(Provider.OPENAI, "priced")


@pytest.fixture
def price():
    return Price.objects.create(provider="openai", model="priced", input=4, output=20, cache_read=1, cache_write=5)


def test_with_no_row_for_this_agent_and_environment_no_model_is_called():
    Policy.objects.create(environment="staging", provider="anthropic")
    Policy.objects.create(agent=Agent.ROLLOUT, provider="anthropic")
    policy = Policy.of(Agent.INVESTIGATION)
    assert (policy.model_choice(), policy.daily_questions, is_local_only()) == (None, 500, False)
    assert Policy.of(Agent.ROLLOUT).model_choice().model == "claude-opus-4-8"


def test_a_provider_named_in_place_of_the_policys_takes_nothing_from_it():
    policy = Policy(provider="openai", model="theirs", effort="max")
    assert policy.model_choice("anthropic") == ModelChoice(Provider.ANTHROPIC, "claude-opus-4-8")
    assert policy.model_choice(model="newer") == ModelChoice(Provider.OPENAI, "newer", "max")
    assert policy.model_choice("builtin") is None


@pytest.mark.parametrize(
    ("fields", "at_fault"),
    [
        ({"provider": "ollama"}, "model"),
        ({"provider": "acme"}, "provider"),
        ({"provider": "openai", "model": "unpriced", "monthly_cost_limit": 10}, "monthly_cost_limit"),
        ({"model_seconds": 600}, "model_seconds"),
        ({"context_tokens": 2048}, "context_tokens"),
        ({"tool_calls": 0}, "tool_calls"),
    ],
)
def test_a_policy_that_could_not_work_is_refused(fields, at_fault):
    with pytest.raises(ValidationError) as refusal:
        Policy(**fields).full_clean()
    assert list(refusal.value.message_dict) == [at_fault]


def test_each_kind_of_token_has_its_own_price(price):
    meter = Meter(Policy(), PRICED, "INV-1")
    meter.charge(Usage(fresh_input=1_000_000, cache_read=2_000_000, cache_write=100_000, output=10_000))
    assert meter.cost_cents == ModelCall.objects.get().cost_cents == Decimal(400 + 200 + 50 + 20)


def test_a_model_with_no_price_has_no_cost_rather_than_none_to_pay():
    Meter(Policy(), PRICED, "INV-1").charge(Usage(output=10))
    assert ModelCall.objects.get().cost_cents is None
    with pytest.raises(ModelError, match="no price"):
        Meter(Policy(monthly_cost_limit=5), PRICED, "INV-2").permit(1)


@pytest.mark.parametrize(
    ("limit", "message", "renews_within"),
    [({"daily_tokens": 50_000}, "daily budget of 50,000", 1), ({"monthly_cost_limit": 1}, r"limit of \$1.00", 31)],
)
def test_an_agents_limits_span_its_work_and_renew(price, limit, message, renews_within):
    policy = Policy(**limit)
    Meter(Policy(agent=Agent.ROLLOUT), PRICED, "another agent's").charge(Usage(output=50_000))
    Meter(policy, PRICED, "INV-1").permit(1)
    Meter(policy, PRICED, "INV-1").charge(Usage(output=50_000))
    with pytest.raises(LimitReached, match=message):
        Meter(policy, PRICED, "INV-2").permit(1)
    ModelCall.objects.update(at=timezone.now() - timedelta(days=renews_within))
    Meter(policy, PRICED, "INV-3").permit(1)


def test_a_supervisor_sets_a_policy_and_throws_the_switch_in_the_admin(client, make_user, price):
    client.force_login(make_user(role="supervisor"))
    form = client.get("/admin/policy/policy/add/").context["adminform"].form
    defaults = {field.name: field.value() for field in form if field.value() is not None}
    assert client.post("/admin/policy/policy/add/", defaults | {"provider": "ollama"}).status_code == 200
    assert client.post("/admin/policy/policy/add/", defaults | {"provider": "anthropic"}).status_code == 302
    assert Policy.of(Agent.INVESTIGATION).provider == "anthropic"

    client.post("/admin/policy/switch/throw/", {"name": Switch.Name.LOCAL_ONLY, "position": "on"})
    assert is_local_only()
    assert client.get(f"/admin/llm/price/{price.pk}/change/").status_code == 200
    assert client.get("/admin/llm/modelcall/add/").status_code == 403
