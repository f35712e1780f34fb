import apps.policy.models.policies
import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='CalibrationCurve',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(choices=[('A1', 'A1 Fleet health'), ('A2', 'A2 Config compliance'), ('A3', 'A3 Rollout'), ('A4', 'A4 Settlement'), ('A5', 'A5 Risk triage'), ('A6', 'A6 Investigation'), ('A7', 'A7 Orchestrator'), ('A8', 'A8 Infra and switch')], max_length=8, unique=True)),
                ('points', models.JSONField(help_text='Pairs of stated confidence and the share that succeeded.')),
                ('samples', models.PositiveIntegerField()),
                ('learned_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='GateLock',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('held_at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='MaintenanceWindow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('reach', models.CharField(choices=[('fleet', 'The whole fleet'), ('segment', 'A segment'), ('merchant', 'A merchant'), ('terminal', 'A terminal'), ('agent', 'An agent')], default='fleet', max_length=16, verbose_name='covers')),
                ('attribute', models.CharField(blank=True, choices=[('area', 'Area'), ('carrier', 'Carrier'), ('connectivity', 'Connectivity'), ('model', 'Model'), ('vendor', 'Vendor'), ('firmware_band', 'Firmware (major.minor)'), ('group_name', 'Group'), ('tier', 'Tier')], help_text='For a segment: what its terminals share.', max_length=32)),
                ('value', models.CharField(blank=True, help_text="The attribute's value, the MID, the serial number, or the agent (A2).", max_length=128)),
                ('starts_at', models.DateTimeField(help_text='In business time. If it repeats, the first time.', verbose_name='starts')),
                ('ends_at', models.DateTimeField(verbose_name='ends')),
                ('repeat', models.CharField(choices=[('never', 'Once'), ('daily', 'Every day'), ('weekly', 'Every week')], default='never', max_length=8)),
                ('last_day', models.DateField(blank=True, help_text='The last day on which it starts again, if any.', null=True)),
                ('enabled', models.BooleanField(default=True)),
            ],
            options={
                'ordering': ['-starts_at'],
            },
        ),
        migrations.CreateModel(
            name='Reservation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(db_index=True, max_length=128)),
                ('tool', models.CharField(max_length=64)),
                ('target', models.CharField(max_length=255)),
                ('is_device', models.BooleanField()),
                ('incident', models.CharField(blank=True, db_index=True, max_length=32)),
                ('at', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Switch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(choices=[('local_only', 'Local only: nothing is sent to outside models or outside MCP servers'), ('kill_all', 'Kill switch for all agents'), ('kill_A1', 'Kill switch for A1 Fleet health'), ('kill_A2', 'Kill switch for A2 Config compliance'), ('kill_A3', 'Kill switch for A3 Rollout'), ('kill_A4', 'Kill switch for A4 Settlement'), ('kill_A5', 'Kill switch for A5 Risk triage'), ('kill_A6', 'Kill switch for A6 Investigation'), ('kill_A7', 'Kill switch for A7 Orchestrator'), ('kill_A8', 'Kill switch for A8 Infra and switch')], max_length=32, unique=True)),
                ('is_on', models.BooleanField(default=False, verbose_name='on')),
                ('changed_by', models.CharField(blank=True, editable=False, max_length=150)),
                ('changed_at', models.DateTimeField(editable=False, null=True)),
            ],
            options={
                'verbose_name_plural': 'switches',
            },
        ),
        migrations.CreateModel(
            name='Breaker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('tool', models.CharField(max_length=64)),
                ('fingerprint_key', models.CharField(blank=True, max_length=255, verbose_name='fingerprint')),
                ('failures', models.PositiveIntegerField(default=0, verbose_name='failures in a row')),
                ('opened_at', models.DateTimeField(blank=True, null=True)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('tool', 'fingerprint_key'), name='one_breaker_a_fingerprint')],
            },
        ),
        migrations.CreateModel(
            name='BudgetRefusal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(max_length=8)),
                ('day', models.DateField()),
                ('daily_tokens', models.PositiveBigIntegerField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('agent', 'day', 'daily_tokens'), name='one_refusal_a_budget')],
            },
        ),
        migrations.CreateModel(
            name='Demotion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(choices=[('A1', 'A1 Fleet health'), ('A2', 'A2 Config compliance'), ('A3', 'A3 Rollout'), ('A4', 'A4 Settlement'), ('A5', 'A5 Risk triage'), ('A6', 'A6 Investigation'), ('A7', 'A7 Orchestrator'), ('A8', 'A8 Infra and switch')], max_length=8)),
                ('fingerprint_key', models.CharField(blank=True, max_length=255, verbose_name='fingerprint')),
                ('reason', models.CharField(max_length=500)),
                ('demoted_at', models.DateTimeField()),
                ('lifted_at', models.DateTimeField(blank=True, null=True)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('agent', 'fingerprint_key'), name='one_demotion_a_fingerprint')],
            },
        ),
        migrations.CreateModel(
            name='LearnedParameter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=64)),
                ('fingerprint_key', models.CharField(blank=True, help_text='If blank, every fingerprint with no value of its own.', max_length=255, verbose_name='fingerprint')),
                ('value', models.FloatField()),
                ('is_pinned', models.BooleanField(default=False, help_text='Learning leaves a pinned value alone.', verbose_name='pinned')),
                ('samples', models.PositiveIntegerField(default=0)),
                ('reason', models.CharField(blank=True, max_length=500)),
                ('changed_at', models.DateTimeField()),
            ],
            options={
                'db_table': 'agent_learned_params',
                'ordering': ['name', 'fingerprint_key'],
                'constraints': [models.UniqueConstraint(fields=('name', 'fingerprint_key'), name='one_value_a_fingerprint')],
            },
        ),
        migrations.CreateModel(
            name='PastRuling',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64, unique=True)),
                ('agent', models.CharField(max_length=8)),
                ('at', models.DateTimeField(db_index=True)),
                ('proposal', models.JSONField()),
                ('limits', models.JSONField()),
            ],
            options={
                'indexes': [models.Index(fields=['agent', 'at'], name='policy_past_agent_90727e_idx')],
            },
        ),
        migrations.CreateModel(
            name='Policy',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(choices=[('A1', 'A1 Fleet health'), ('A2', 'A2 Config compliance'), ('A3', 'A3 Rollout'), ('A4', 'A4 Settlement'), ('A5', 'A5 Risk triage'), ('A6', 'A6 Investigation'), ('A7', 'A7 Orchestrator'), ('A8', 'A8 Infra and switch')], default='A6', max_length=8)),
                ('environment', models.CharField(default=apps.policy.models.policies.this_environment, help_text='It applies where TILLWATCH_ENVIRONMENT has this value.', max_length=64)),
                ('enabled', models.BooleanField(default=True, help_text='Nothing that a disabled agent proposes will run.')),
                ('mode', models.CharField(choices=[('shadow', 'Shadow'), ('suggest', 'Suggest'), ('auto_low_risk', 'Auto, low risk'), ('auto', 'Auto')], default='shadow', max_length=16)),
                ('t1_floor', models.FloatField(default=0.7, help_text='From 0.7 to 1.', validators=[django.core.validators.MinValueValidator(0.7), django.core.validators.MaxValueValidator(1)], verbose_name='confidence to run T1')),
                ('t2_floor', models.FloatField(default=0.85, help_text='From 0.85 to 1.', validators=[django.core.validators.MinValueValidator(0.85), django.core.validators.MaxValueValidator(1)], verbose_name='confidence to run T2')),
                ('incident_cap', models.PositiveSmallIntegerField(default=25, help_text='At most 25. Past it, an action needs approval.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(25)], verbose_name='devices an incident')),
                ('hourly_cap', models.PositiveSmallIntegerField(default=200, help_text='At most 200. What every agent has touched counts towards it.', validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(200)], verbose_name='devices an hour')),
                ('approval_minutes', models.PositiveSmallIntegerField(default=60, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1440)], verbose_name='minutes an approval lasts')),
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
