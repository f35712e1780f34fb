from django.db import migrations


def price_the_default_model(apps, schema_editor):
    """From https://platform.claude.com/docs/en/about-claude/pricing, with five-minute cache writes."""
    prices = apps.get_model("llm", "Price").objects.using(schema_editor.connection.alias)
    listed = {"input": "5", "output": "25", "cache_read": "0.5", "cache_write": "6.25"}
    prices.get_or_create(provider="anthropic", model="claude-opus-4-8", defaults=listed)


class Migration(migrations.Migration):
    dependencies = [("llm", "0001_initial")]

    operations = [migrations.RunPython(price_the_default_model, migrations.RunPython.noop)]
