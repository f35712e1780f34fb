from decimal import Decimal
from typing import Any

from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone

from apps.llm.messages import ModelChoice, Provider, Usage

MODEL_PROVIDERS = [choice for choice in Provider.choices if choice[0] != Provider.BUILTIN]
PER_MILLION: dict[str, Any] = {
    "max_digits": 10,
    "decimal_places": 4,
    "validators": [MinValueValidator(0)],
    "help_text": "US dollars for a million tokens.",
}


class Price(models.Model):
    provider = models.CharField(max_length=32, choices=MODEL_PROVIDERS)
    model = models.CharField(max_length=128)
    input = models.DecimalField(**PER_MILLION)
    output = models.DecimalField(**PER_MILLION)
    cache_read = models.DecimalField(**PER_MILLION)
    cache_write = models.DecimalField(**PER_MILLION)

    class Meta:
        ordering = ["provider", "model"]
        constraints = [models.UniqueConstraint(fields=["provider", "model"], name="one_price_a_model")]

    def __str__(self) -> str:
        return self.model

    @classmethod
    def of(cls, choice: ModelChoice) -> "Price | None":
        return cls.objects.filter(provider=choice.provider, model=choice.model).first()

    def cents(self, usage: Usage) -> Decimal:
        millionths_of_a_dollar = (
            usage.fresh_input * self.input
            + usage.cache_read * self.cache_read
            + usage.cache_write * self.cache_write
            + usage.output * self.output
        )
        return millionths_of_a_dollar / 10_000


class ModelCall(models.Model):
    """One reply from a model. It is written at once, so that a worker's death cannot lose it."""

    at = models.DateTimeField(default=timezone.now)
    agent = models.CharField(max_length=8)
    ref = models.CharField(max_length=64, help_text="What it was spent on.")
    provider = models.CharField(max_length=32, choices=MODEL_PROVIDERS)
    model = models.CharField(max_length=128)
    input_tokens = models.PositiveIntegerField(help_text="Cached tokens included.")
    output_tokens = models.PositiveIntegerField()
    cost_cents = models.DecimalField(max_digits=14, decimal_places=6, null=True, help_text="Unknown without a price.")

    class Meta:
        indexes = [models.Index(fields=["agent", "at"])]
