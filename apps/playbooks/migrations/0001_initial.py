import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Playbook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Its versions share this, as in config-pushes.', max_length=64, validators=[django.core.validators.RegexValidator('\\A[a-z0-9]+(-[a-z0-9]+)*\\Z', 'Use small letters, digits and dashes.')])),
                ('version', models.PositiveIntegerField()),
                ('title', models.CharField(max_length=120)),
                ('domain', models.CharField(choices=[('fleet', 'Fleet'), ('config', 'Config'), ('rollout', 'Rollout'), ('settlement', 'Settlement'), ('risk', 'Risk'), ('infra', 'Infra')], max_length=16)),
                ('pattern', models.JSONField(blank=True, default=dict, help_text='As in {"failure_mode": "push.*"}, by failure_mode, config_type, vendor, model or firmware_band.', verbose_name='fingerprint pattern')),
                ('preconditions', models.JSONField(blank=True, default=dict, help_text='As in {"cause": "push.*", "terminals": {"at_most": 25}}, by cause, confidence, severity, terminals, actions, age_minutes or hour.')),
                ('recommended_tools', models.JSONField(blank=True, default=list)),
                ('forbidden_tools', models.JSONField(blank=True, default=list)),
                ('body', models.TextField(validators=[django.core.validators.MaxLengthValidator(20000)], verbose_name='Markdown')),
                ('source', models.CharField(choices=[('starter', 'Starter'), ('person', 'Person'), ('learning', 'Learning')], max_length=16)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('status', models.CharField(choices=[('draft', 'Awaiting review'), ('active', 'Active'), ('retired', 'Retired'), ('dismissed', 'Dismissed')], db_index=True, default='draft', max_length=16)),
                ('active_name', models.CharField(blank=True, help_text='Held by the one active version.', max_length=64, null=True, unique=True)),
                ('reviewed_at', models.DateTimeField(blank=True, null=True)),
                ('successes', models.PositiveIntegerField(default=0)),
                ('samples', models.PositiveIntegerField(default=0)),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('reviewed_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'db_table': 'agent_playbooks',
                'ordering': ['name', '-version'],
                'default_permissions': ['view', 'add'],
                'constraints': [models.UniqueConstraint(fields=('name', 'version'), name='one_playbook_a_version')],
            },
        ),
    ]
