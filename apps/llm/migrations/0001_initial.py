import django.core.validators
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='ModelCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('agent', models.CharField(max_length=8)),
                ('ref', models.CharField(help_text='What it was spent on.', max_length=64)),
                ('provider', models.CharField(choices=[('anthropic', 'Anthropic'), ('openai', 'OpenAI'), ('ollama', 'Ollama')], max_length=32)),
                ('model', models.CharField(max_length=128)),
                ('input_tokens', models.PositiveIntegerField(help_text='Cached tokens included.')),
                ('output_tokens', models.PositiveIntegerField()),
                ('cost_cents', models.DecimalField(decimal_places=6, help_text='Unknown without a price.', max_digits=14, null=True)),
            ],
            options={
                'indexes': [models.Index(fields=['agent', 'at'], name='llm_modelca_agent_6cdd1d_idx')],
            },
        ),
        migrations.CreateModel(
            name='Price',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('provider', models.CharField(choices=[('anthropic', 'Anthropic'), ('openai', 'OpenAI'), ('ollama', 'Ollama')], max_length=32)),
                ('model', models.CharField(max_length=128)),
                ('input', models.DecimalField(decimal_places=4, help_text='US dollars for a million tokens.', max_digits=10, validators=[django.core.validators.MinValueValidator(0)])),
                ('output', models.DecimalField(decimal_places=4, help_text='US dollars for a million tokens.', max_digits=10, validators=[django.core.validators.MinValueValidator(0)])),
                ('cache_read', models.DecimalField(decimal_places=4, help_text='US dollars for a million tokens.', max_digits=10, validators=[django.core.validators.MinValueValidator(0)])),
                ('cache_write', models.DecimalField(decimal_places=4, help_text='US dollars for a million tokens.', max_digits=10, validators=[django.core.validators.MinValueValidator(0)])),
            ],
            options={
                'ordering': ['provider', 'model'],
                'constraints': [models.UniqueConstraint(fields=('provider', 'model'), name='one_price_a_model')],
            },
        ),
    ]
