import apps.core.clock
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('investigations', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Incident',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('agent', models.CharField(choices=[('A1', 'A1 Fleet health'), ('A2', 'A2 Config compliance'), ('A3', 'A3 Rollout'), ('A4', 'A4 Settlement'), ('A5', 'A5 Risk triage'), ('A6', 'A6 Investigation'), ('A7', 'A7 Orchestrator'), ('A8', 'A8 Infra and switch')], help_text='The one owner, whatever was merged in.', max_length=8)),
                ('domain', models.CharField(choices=[('fleet', 'Fleet'), ('config', 'Config'), ('rollout', 'Rollout'), ('settlement', 'Settlement'), ('risk', 'Risk'), ('infra', 'Infra')], max_length=16)),
                ('condition', models.CharField(choices=[('terminal.offline', 'Terminal offline'), ('terminal.flapping', 'Terminal flapping'), ('terminal.clock_skew', "Terminal's clock is wrong"), ('config.drift', 'Not on the target version'), ('push.stuck', 'Push unanswered'), ('push.failed', 'Push refused'), ('push.loop', 'Pushed again and again'), ('upgrade.failed', 'Upgrade failed'), ('upgrade.stalled', 'Upgrade stalled'), ('dump.late', 'Dump late'), ('dump.malformed', 'Dump malformed'), ('checkpoint.at_risk', 'Checkpoint at risk'), ('checkpoint.missed', 'Checkpoint missed'), ('exceptions.cluster', 'Cluster of exceptions'), ('exceptions.ageing', 'Exceptions falling due'), ('risk.flood', 'Flood of risk hits'), ('risk.holds_ageing', 'Risk holds ageing'), ('job.failed', 'Job failed'), ('queue.backlog', 'Queue not moving'), ('alert', 'Alert'), ('infra.trend', 'Trending to failure'), ('mqtt.push_answer', 'Answer to a push'), ('mqtt.download_result', 'Result of a download'), ('mqtt.log', 'Log upload')], help_text='The leading one among its findings.', max_length=32)),
                ('fingerprint', models.JSONField(default=dict)),
                ('fingerprint_key', models.CharField(db_index=True, max_length=64)),
                ('subject_type', models.CharField(choices=[('terminal', 'Terminal'), ('merchant', 'Merchant'), ('cohort', 'Cohort'), ('fleet', 'Fleet'), ('template', 'Template'), ('package', 'Package'), ('settlement_day', 'Settlement Day'), ('risk_rule', 'Risk Rule'), ('queue', 'Queue'), ('alert', 'Alert'), ('metric', 'Metric')], max_length=16)),
                ('subject_ref', models.CharField(blank=True, max_length=255)),
                ('segment', models.JSONField(default=dict, help_text='The attributes that its terminals share.')),
                ('scope', models.JSONField(default=dict, help_text='What an investigation of it is about, without the times.')),
                ('mid', models.CharField(blank=True, help_text='Set only if it says nothing of any other merchant.', max_length=32)),
                ('open_key', models.CharField(help_text='Held while findings may join it, so that it has no twin.', max_length=64, null=True, unique=True)),
                ('severity', models.CharField(choices=[('low', 'Low'), ('medium', 'Medium'), ('high', 'High'), ('critical', 'Critical')], max_length=8)),
                ('status', models.CharField(choices=[('open', 'Open'), ('acknowledged', 'Acknowledged'), ('resolved', 'Resolved'), ('merged', 'Merged')], default='open', max_length=16)),
                ('summary', models.TextField(help_text='Redacted, and may quote a device or an alert.')),
                ('resolution', models.TextField(blank=True)),
                ('kept_apart', models.BooleanField(default=False, help_text='A person split it off, so only a person may merge it.')),
                ('crosses_domains', models.BooleanField(default=False)),
                ('finding_count', models.PositiveIntegerField(default=0)),
                ('open_count', models.PositiveIntegerField(default=0)),
                ('size', models.PositiveIntegerField(default=0, help_text='How many subjects its findings name.')),
                ('size_at_turn', models.PositiveIntegerField(default=0, help_text='Growth is reckoned from this.')),
                ('wants_report', models.BooleanField(db_index=True, default=False)),
                ('wants_notice', models.BooleanField(db_index=True, default=False)),
                ('review_at', models.DateTimeField(db_index=True, help_text='When triage must look at it again.', null=True)),
                ('started_at', models.DateTimeField(help_text='When its first finding was raised.')),
                ('opened_at', models.DateTimeField(db_index=True, default=apps.core.clock.now)),
                ('updated_at', models.DateTimeField(db_index=True, default=apps.core.clock.now)),
                ('acknowledged_at', models.DateTimeField(null=True)),
                ('escalated_at', models.DateTimeField(null=True)),
                ('resolved_at', models.DateTimeField(null=True)),
                ('assignee', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('merged_into', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='merged', to='agents.incident')),
                ('parent', models.ForeignKey(help_text='What it was split from, or outlasted.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='children', to='agents.incident')),
                ('resolved_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'db_table': 'agent_incidents',
            },
        ),
        migrations.CreateModel(
            name='IncidentEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('opened', 'Opened'), ('grew', 'Grew'), ('acknowledged', 'Acknowledged'), ('assigned', 'Assigned'), ('comment', 'Comment'), ('escalated', 'Escalated'), ('merged', 'Merged'), ('split', 'Split'), ('investigation', 'Investigation'), ('notice', 'Notice'), ('decision', 'Decision'), ('action', 'Action'), ('outcome', 'Outcome'), ('note', 'Note'), ('resolved', 'Resolved')], max_length=16)),
                ('text', models.TextField()),
                ('agent', models.CharField(blank=True, choices=[('A1', 'A1 Fleet health'), ('A2', 'A2 Config compliance'), ('A3', 'A3 Rollout'), ('A4', 'A4 Settlement'), ('A5', 'A5 Risk triage'), ('A6', 'A6 Investigation'), ('A7', 'A7 Orchestrator'), ('A8', 'A8 Infra and switch')], max_length=8)),
                ('for_merchant', models.BooleanField(default=False, help_text='Known to say nothing of other merchants.')),
                ('at', models.DateTimeField(default=apps.core.clock.now)),
                ('incident', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='events', to='agents.incident')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'db_table': 'agent_incident_events',
            },
        ),
        migrations.CreateModel(
            name='IncidentReport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('unprompted', models.BooleanField(default=False, help_text='The orchestrator started it, from its daily budget.')),
                ('at', models.DateTimeField(db_index=True, default=apps.core.clock.now)),
                ('incident', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='agents.incident')),
                ('investigation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='investigations.investigation')),
            ],
            options={
                'db_table': 'agent_incident_reports',
            },
        ),
        migrations.AddField(
            model_name='incident',
            name='investigations',
            field=models.ManyToManyField(related_name='incidents', through='agents.IncidentReport', to='investigations.investigation'),
        ),
        migrations.CreateModel(
            name='Notice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text="A digest of the sender's key and the channel.", max_length=64, unique=True)),
                ('channel', models.CharField(help_text='A digest of its URL, which holds a secret.', max_length=64)),
                ('title', models.TextField()),
                ('body', models.TextField()),
                ('path', models.CharField(blank=True, help_text='The page that it links to.', max_length=200)),
                ('created_at', models.DateTimeField(db_index=True, default=apps.core.clock.now)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('retry_at', models.DateTimeField(db_index=True, null=True)),
                ('sent_at', models.DateTimeField(null=True)),
                ('incident', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='notices', to='agents.incident')),
            ],
            options={
                'db_table': 'agent_notices',
            },
        ),
        migrations.CreateModel(
            name='Finding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(db_index=True, help_text='A digest of condition, subject and qualifier.', max_length=64)),
                ('condition', models.CharField(choices=[('terminal.offline', 'Terminal offline'), ('terminal.flapping', 'Terminal flapping'), ('terminal.clock_skew', "Terminal's clock is wrong"), ('config.drift', 'Not on the target version'), ('push.stuck', 'Push unanswered'), ('push.failed', 'Push refused'), ('push.loop', 'Pushed again and again'), ('upgrade.failed', 'Upgrade failed'), ('upgrade.stalled', 'Upgrade stalled'), ('dump.late', 'Dump late'), ('dump.malformed', 'Dump malformed'), ('checkpoint.at_risk', 'Checkpoint at risk'), ('checkpoint.missed', 'Checkpoint missed'), ('exceptions.cluster', 'Cluster of exceptions'), ('exceptions.ageing', 'Exceptions falling due'), ('risk.flood', 'Flood of risk hits'), ('risk.holds_ageing', 'Risk holds ageing'), ('job.failed', 'Job failed'), ('queue.backlog', 'Queue not moving'), ('alert', 'Alert'), ('infra.trend', 'Trending to failure'), ('mqtt.push_answer', 'Answer to a push'), ('mqtt.download_result', 'Result of a download'), ('mqtt.log', 'Log upload')], max_length=32)),
                ('subject_type', models.CharField(choices=[('terminal', 'Terminal'), ('settlement_day', 'Settlement Day'), ('risk_rule', 'Risk Rule'), ('job', 'Job'), ('queue', 'Queue'), ('alert', 'Alert'), ('metric', 'Metric')], max_length=16)),
                ('subject_ref', models.CharField(max_length=128)),
                ('qualifier', models.CharField(blank=True, max_length=64)),
                ('mid', models.CharField(blank=True, max_length=32)),
                ('attributes', models.JSONField(default=dict)),
                ('data', models.JSONField(default=dict, help_text='Redacted, and untrusted.')),
                ('raised_at', models.DateTimeField()),
                ('cleared_at', models.DateTimeField(null=True)),
                ('due_at', models.DateTimeField(db_index=True, help_text='When triage next looks for its incident.', null=True)),
                ('home', models.ForeignKey(help_text='Where it is, but for a merge.', null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='own_findings', to='agents.incident')),
                ('incident', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='findings', to='agents.incident')),
            ],
            options={
                'db_table': 'agent_findings',
                'indexes': [models.Index(fields=['condition', 'raised_at'], name='agent_findi_conditi_3101cf_idx'), models.Index(fields=['cleared_at', 'condition'], name='agent_findi_cleared_2d5e14_idx'), models.Index(fields=['subject_ref', 'cleared_at'], name='agent_findi_subject_1ab177_idx')],
            },
        ),
        migrations.AddIndex(
            model_name='incident',
            index=models.Index(fields=['status', 'id'], name='agent_incid_status_dcc360_idx'),
        ),
        migrations.AddIndex(
            model_name='incident',
            index=models.Index(fields=['mid', 'id'], name='agent_incid_mid_e1d656_idx'),
        ),
        migrations.AddIndex(
            model_name='incident',
            index=models.Index(fields=['condition', 'id'], name='agent_incid_conditi_7e02d4_idx'),
        ),
        migrations.AddIndex(
            model_name='incident',
            index=models.Index(fields=['subject_ref', 'id'], name='agent_incid_subject_f3de41_idx'),
        ),
    ]
