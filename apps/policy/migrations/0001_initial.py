import apps.policy.models
import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Switch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(choices=[('local_only', 'Local only: nothing is sent to outside models or outside MCP servers')], max_length=32, unique=True)),
                ('is_on', models.BooleanField(default=False, verbose_name='on')),
            ],
            options={
                'verbose_name_plural': 'switches',
            },
        ),
        migrations.CreateModel(
            name='Policy',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(choices=[('A1', 'A1 Fleet health'), ('A2', 'A2 Config compliance'), ('A3', 'A3 Rollout'), ('A4', 'A4 Settlement'), ('A5', 'A5 Risk triage'), ('A6', 'A6 Investigation'), ('A7', 'A7 Orchestrator'), ('A8', 'A8 Infra and switch')], default='A6', max_length=8)),
                ('environment', models.CharField(default=apps.policy.models.this_environment, help_text='It applies where TILLWATCH_ENVIRONMENT has this value.', max_length=64)),
                ('provider', models.CharField(choices=[('builtin', 'Built-in reasoner only'), ('anthropic', 'Anthropic'), ('openai', 'OpenAI'), ('ollama', 'Ollama')], default='builtin', max_length=32)),
                ('model', models.CharField(blank=True, help_text='For Anthropic, claude-opus-4-8 if blank.', max_length=128)),
                ('effort', models.CharField(blank=True, choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High'), ('xhigh', 'Extra high'), ('max', 'Max')], help_text="For Anthropic and OpenAI. The model's own, if blank.", max_length=16)),
                ('consult', models.CharField(choices=[('unsettled', 'When the built-in tests do not settle it, and for follow-ups'), ('always', 'Always')], default='unsettled', max_length=16, verbose_name='call the model')),
                ('context_tokens', models.PositiveIntegerField(default=32768, validators=[django.core.validators.MinValueValidator(8192), django.core.validators.MaxValueValidator(1048576)], verbose_name="Ollama's context size")),
                ('rounds', models.PositiveSmallIntegerField(default=4, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(20)], verbose_name='built-in rounds')),
                ('tool_calls', models.PositiveSmallIntegerField(default=25, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(200)], verbose_name='built-in tool calls')),
                ('model_rounds', models.PositiveSmallIntegerField(default=6, help_text="Rounds of tool calls, on top of the built-in reasoner's.", validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(30)])),
                ('model_tool_calls', models.PositiveSmallIntegerField(default=25, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(200)])),
                ('model_seconds', models.PositiveSmallIntegerField(default=240, help_text='For one question, retries included.', validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(420)])),
                ('tokens', models.PositiveIntegerField(default=600000, help_text='For one question: sent, cached and received.', validators=[django.core.validators.MinValueValidator(1)])),
                ('daily_tokens', models.PositiveBigIntegerField(default=10000000, help_text='For this agent, in a business day.')),
                ('monthly_cost_limit', models.DecimalField(blank=True, decimal_places=2, help_text='In US dollars, for this agent. The model must have a price.', max_digits=10, null=True, validators=[django.core.validators.MinValueValidator(0)])),
                ('daily_questions', models.PositiveIntegerField(default=500, help_text='For each user, with or without a model.')),
            ],
            options={
                'verbose_name_plural': 'policies',
                'db_table': 'agent_policies',
                'ordering': ['environment', 'agent'],
                'constraints': [models.UniqueConstraint(fields=('agent', 'environment'), name='one_policy_an_agent')],
            },
        ),
    ]
