import math
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from apps.core import wording
from apps.llm.errors import ModelError
from apps.llm.messages import DEFAULT_CONTEXT_TOKENS, DEFAULT_MODELS, Effort, ModelChoice, Provider
from apps.llm.models import Price
from apps.policy.bounds import HOURLY_CAP, INCIDENT_CAP, T1_FLOOR, T2_FLOOR
from apps.policy.models.agents import Agent, Mode


class Consult(models.TextChoices):
    WHEN_UNSETTLED = "unsettled", "When the built-in tests do not settle it, and for follow-ups"
    ALWAYS = "always", "Always"


def this_environment() -> str:
    return settings.TILLWATCH_ENVIRONMENT


def _between(least: float, most: float) -> list[Any]:
    return [MinValueValidator(least), MaxValueValidator(most)]


class Policy(models.Model):
    agent = models.CharField(max_length=8, choices=Agent, default=Agent.INVESTIGATION)
    environment = models.CharField(
        max_length=64, default=this_environment, help_text="It applies where TILLWATCH_ENVIRONMENT has this value."
    )

    enabled = models.BooleanField(default=True, help_text="Nothing that a disabled agent proposes will run.")
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.SHADOW)
    t1_floor = models.FloatField(
        "confidence to run T1", default=T1_FLOOR, validators=_between(T1_FLOOR, 1), help_text=f"From {T1_FLOOR} to 1."
    )
    t2_floor = models.FloatField(
        "confidence to run T2", default=T2_FLOOR, validators=_between(T2_FLOOR, 1), help_text=f"From {T2_FLOOR} to 1."
    )
    incident_cap = models.PositiveSmallIntegerField(
        "devices an incident",
        default=INCIDENT_CAP,
        validators=_between(0, INCIDENT_CAP),
        help_text=f"At most {INCIDENT_CAP}. Past it, an action needs approval.",
    )
    hourly_cap = models.PositiveSmallIntegerField(
        "devices an hour",
        default=HOURLY_CAP,
        validators=_between(0, HOURLY_CAP),
        help_text=f"At most {HOURLY_CAP}. What every agent has touched counts towards it.",
    )
    approval_minutes = models.PositiveSmallIntegerField(
        "minutes an approval lasts", default=60, validators=_between(1, 24 * 60)
    )

    provider = models.CharField(max_length=32, choices=Provider, default=Provider.BUILTIN)
    model = models.CharField(
        max_length=128, blank=True, help_text=f"For Anthropic, {DEFAULT_MODELS[Provider.ANTHROPIC]} if blank."
    )
    effort = models.CharField(
        max_length=16, choices=Effort, blank=True, help_text="For Anthropic and OpenAI. The model's own, if blank."
    )
    consult = models.CharField("call the model", max_length=16, choices=Consult, default=Consult.WHEN_UNSETTLED)
    context_tokens = models.PositiveIntegerField(
        "Ollama's context size", default=DEFAULT_CONTEXT_TOKENS, validators=_between(8192, 1_048_576)
    )

    rounds = models.PositiveSmallIntegerField("built-in rounds", default=4, validators=_between(1, 20))
    tool_calls = models.PositiveSmallIntegerField("built-in tool calls", default=25, validators=_between(1, 200))
    model_rounds = models.PositiveSmallIntegerField(
        default=6, validators=_between(1, 30), help_text="Rounds of tool calls, on top of the built-in reasoner's."
    )
    model_tool_calls = models.PositiveSmallIntegerField(default=25, validators=_between(1, 200))
    model_seconds = models.PositiveSmallIntegerField(
        default=240, validators=_between(1, 420), help_text="For one question, retries included."
    )
    tokens = models.PositiveIntegerField(
        default=600_000, validators=[MinValueValidator(1)], help_text="For one question: sent, cached and received."
    )

    daily_tokens = models.PositiveBigIntegerField(default=10_000_000, help_text="For this agent, in a business day.")
    monthly_cost_limit = models.DecimalField(
        max_digits=10,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="In US dollars, for this agent. The model must have a price.",
    )
    daily_questions = models.PositiveIntegerField(default=500, help_text="For each user, with or without a model.")

    class Meta:
        db_table = "agent_policies"
        verbose_name_plural = "policies"
        ordering = ["environment", "agent"]
        constraints = [models.UniqueConstraint(fields=["agent", "environment"], name="one_policy_an_agent")]

    def __str__(self) -> str:
        return f"{self.get_agent_display()} in {self.environment}"

    @classmethod
    def of(cls, agent: str) -> "Policy":
        """With no row, the defaults: shadow mode, and no model."""
        return cls.objects.filter(agent=agent, environment=this_environment()).first() or cls(agent=agent)

    @property
    def approval_lifetime(self) -> timedelta:
        return timedelta(minutes=self.approval_minutes)

    def model_choice(self, provider: str = "", model: str = "") -> ModelChoice | None:
        """The policy's model, or the one named in its place. None means the built-in reasoner alone."""
        name = provider.lower() or self.provider
        if name not in Provider.values:
            known = wording.listed(Provider.values, "or")
            raise ModelError(f"There is no provider called {name!r}. Choose {known}.")
        if name == Provider.BUILTIN:
            if model and not provider:
                raise ModelError("A model was named without its provider.")
            return None
        choice = ModelChoice(Provider(name), DEFAULT_MODELS.get(Provider(name), ""), "", self.context_tokens)
        if name == self.provider:  # one provider's model and effort mean nothing to another
            choice = replace(choice, model=self.model or choice.model, effort=self.effort)
        if not (model or choice.model):
            raise ModelError(f"{choice.provider.label} has no default model, so name one.")
        return replace(choice, model=model or choice.model)

    def clean(self) -> None:
        in_use = {this_environment(), *Policy.objects.values_list("environment", flat=True)}
        if self.environment not in in_use:  # a slip here would leave the defaults in force
            raise ValidationError(
                {"environment": f"No portal is known by that name. This one is {this_environment()}."}
            )
        for floor in ("t1_floor", "t2_floor"):
            if isinstance(value := getattr(self, floor), float) and math.isnan(value):
                raise ValidationError({floor: "Enter a number."})
        if self.provider not in Provider.values:
            return  # the field reports it
        try:
            choice = self.model_choice()
        except ModelError as error:
            raise ValidationError({"model": str(error)}) from None
        if choice and self.monthly_cost_limit is not None and not Price.of(choice):
            raise ValidationError({"monthly_cost_limit": f"Add a price for {choice.model} first."})
