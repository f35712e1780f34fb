"""An agent's use of a model: held to its policy before each request, and accounted for after it."""

from decimal import Decimal

from apps.core import wording
from apps.llm.conversation import Conversation
from apps.llm.errors import LimitReached, ModelError
from apps.llm.messages import Brief, ModelChoice, Usage
from apps.llm.models import ModelCall, Price
from apps.policy import budgets, switches
from apps.policy.models import Policy


class Meter:
    """For one piece of work, which `ref` names."""

    def __init__(self, policy: Policy, choice: ModelChoice, ref: str) -> None:
        self.policy, self.choice, self.ref = policy, choice, ref
        self.price = Price.of(choice)
        self.input_tokens = self.output_tokens = 0
        self.cost_cents = Decimal(0)

    @property
    def tokens_left(self) -> int:
        return self.policy.tokens - self.input_tokens - self.output_tokens

    def converse(self, brief: Brief) -> Conversation:
        return Conversation(self.choice, brief, self, self.policy.model_seconds)

    def is_local_only(self) -> bool:
        return switches.is_local_only()

    def permit(self, input_tokens: int) -> None:
        policy = self.policy
        if input_tokens > self.tokens_left:
            raise LimitReached(f"The budget of {wording.count(policy.tokens, 'token')} was reached.")
        if budgets.tokens_today(policy.agent) + input_tokens > policy.daily_tokens:
            budgets.note_refusal(policy)
            raise LimitReached(f"The daily budget of {wording.count(policy.daily_tokens, 'token')} was reached.")
        if policy.monthly_cost_limit is None:
            return
        if not self.price:
            raise ModelError(f"The policy limits cost, and {self.choice.model} has no price in the admin.")
        if budgets.is_past_cost_limit(policy):
            raise LimitReached(f"The monthly cost limit of ${wording.money(policy.monthly_cost_limit)} was reached.")

    def charge(self, usage: Usage) -> None:
        cents = self.price.cents(usage) if self.price else None
        ModelCall.objects.create(
            agent=self.policy.agent,
            ref=self.ref,
            provider=self.choice.provider,
            model=self.choice.model,
            input_tokens=usage.input,
            output_tokens=usage.output,
            cost_cents=cents,
        )
        self.input_tokens += usage.input
        self.output_tokens += usage.output
        self.cost_cents += cents or 0
