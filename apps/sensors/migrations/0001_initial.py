from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Cursor',
            fields=[
                ('sweep', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('revision', models.BigIntegerField(default=0, help_text='Rises at each look, so that of two at once one is dropped.')),
                ('glance', models.CharField(blank=True, help_text="A digest of how the sweep's tables stood.", max_length=64)),
                ('looked_at', models.DateTimeField(null=True)),
                ('look_again_at', models.DateTimeField(help_text='When time alone may have changed something.', null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Listener',
            fields=[
                ('client_id', models.CharField(max_length=128, primary_key=True, serialize=False)),
                ('connected_until', models.DateTimeField(help_text='A lease, by the wall clock, renewed whenever the broker answers.')),
                ('caught_up_at', models.DateTimeField(help_text='What reached the broker before this has been stored.')),
                ('listening_since', models.DateTimeField(help_text='The start of its latest unbroken run of heartbeats.', null=True)),
                ('listening_until', models.DateTimeField(help_text='How far that run has got.', null=True)),
            ],
            options={
                'db_table': 'sensor_listeners',
            },
        ),
        migrations.CreateModel(
            name='Presence',
            fields=[
                ('serial_number', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('last_seen', models.DateTimeField()),
                ('seen_before', models.DateTimeField(help_text='The heartbeat before that, which shows its pace.', null=True)),
                ('clock_offset_s', models.BigIntegerField(help_text='How far its clock was ahead, when we could last tell.', null=True)),
                ('skewed_since', models.DateTimeField(help_text='Its clock has been wrong in every heartbeat since.', null=True)),
            ],
            options={
                'db_table': 'sensor_presence',
            },
        ),
        migrations.CreateModel(
            name='ShareGroup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=32)),
            ],
            options={
                'db_table': 'sensor_share_group',
            },
        ),
        migrations.CreateModel(
            name='StandingCondition',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sweep', models.CharField(db_index=True, max_length=32)),
                ('kind', models.CharField(choices=[('terminal.offline', 'Terminal offline'), ('terminal.flapping', 'Terminal flapping'), ('terminal.clock_skew', "Terminal's clock is wrong"), ('config.drift', 'Not on the target version'), ('push.stuck', 'Push unanswered'), ('push.failed', 'Push refused'), ('push.loop', 'Pushed again and again'), ('upgrade.failed', 'Upgrade failed'), ('upgrade.stalled', 'Upgrade stalled'), ('dump.late', 'Dump late'), ('dump.malformed', 'Dump malformed'), ('checkpoint.at_risk', 'Checkpoint at risk'), ('checkpoint.missed', 'Checkpoint missed'), ('exceptions.cluster', 'Cluster of exceptions'), ('exceptions.ageing', 'Exceptions falling due'), ('risk.flood', 'Flood of risk hits'), ('risk.holds_ageing', 'Risk holds ageing'), ('job.failed', 'Job failed'), ('queue.backlog', 'Queue not moving'), ('alert', 'Alert'), ('infra.trend', 'Trending to failure'), ('mqtt.push_answer', 'Answer to a push'), ('mqtt.download_result', 'Result of a download'), ('mqtt.log', 'Log upload')], max_length=32)),
                ('subject_type', models.CharField(choices=[('terminal', 'Terminal'), ('settlement_day', 'Settlement Day'), ('risk_rule', 'Risk Rule'), ('job', 'Job'), ('queue', 'Queue'), ('alert', 'Alert'), ('metric', 'Metric')], max_length=16)),
                ('subject_ref', models.CharField(max_length=128)),
                ('qualifier', models.CharField(blank=True, max_length=64)),
                ('episode', models.CharField(max_length=64)),
                ('stage', models.CharField(blank=True, max_length=64)),
                ('note', models.CharField(blank=True, help_text='What the sweep wants to remember of it.', max_length=200)),
            ],
        ),
        migrations.CreateModel(
            name='Observation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(help_text='A digest of the fact, so that a repeat adds no row.', max_length=64, unique=True)),
                ('source', models.CharField(choices=[('sweep', 'Sweep'), ('mqtt', 'MQTT'), ('alertmanager', 'Alertmanager'), ('prometheus', 'Prometheus')], max_length=16)),
                ('kind', models.CharField(choices=[('terminal.offline', 'Terminal offline'), ('terminal.flapping', 'Terminal flapping'), ('terminal.clock_skew', "Terminal's clock is wrong"), ('config.drift', 'Not on the target version'), ('push.stuck', 'Push unanswered'), ('push.failed', 'Push refused'), ('push.loop', 'Pushed again and again'), ('upgrade.failed', 'Upgrade failed'), ('upgrade.stalled', 'Upgrade stalled'), ('dump.late', 'Dump late'), ('dump.malformed', 'Dump malformed'), ('checkpoint.at_risk', 'Checkpoint at risk'), ('checkpoint.missed', 'Checkpoint missed'), ('exceptions.cluster', 'Cluster of exceptions'), ('exceptions.ageing', 'Exceptions falling due'), ('risk.flood', 'Flood of risk hits'), ('risk.holds_ageing', 'Risk holds ageing'), ('job.failed', 'Job failed'), ('queue.backlog', 'Queue not moving'), ('alert', 'Alert'), ('infra.trend', 'Trending to failure'), ('mqtt.push_answer', 'Answer to a push'), ('mqtt.download_result', 'Result of a download'), ('mqtt.log', 'Log upload')], max_length=32)),
                ('subject_type', models.CharField(choices=[('terminal', 'Terminal'), ('settlement_day', 'Settlement Day'), ('risk_rule', 'Risk Rule'), ('job', 'Job'), ('queue', 'Queue'), ('alert', 'Alert'), ('metric', 'Metric')], max_length=16)),
                ('subject_ref', models.CharField(max_length=128)),
                ('qualifier', models.CharField(blank=True, max_length=64)),
                ('clears', models.BooleanField(default=False, help_text='The condition has ended.')),
                ('mid', models.CharField(blank=True, help_text="The terminal's merchant, where that is beyond doubt.", max_length=32)),
                ('attributes', models.JSONField(default=dict, help_text="The terminal's area, carrier, model and so on, at the time.")),
                ('data', models.JSONField(default=dict, help_text='Redacted, and untrusted.')),
                ('occurred_at', models.DateTimeField()),
                ('received_at', models.DateTimeField(db_index=True)),
                ('triaged', models.BooleanField(default=False)),
            ],
            options={
                'db_table': 'agent_observations',
                'indexes': [models.Index(fields=['triaged', 'id'], name='agent_obser_triaged_391698_idx'), models.Index(fields=['source', 'id'], name='agent_obser_source_b9af1a_idx'), models.Index(fields=['kind', 'id'], name='observations_by_kind'), models.Index(fields=['mid', 'id'], name='agent_obser_mid_415714_idx'), models.Index(fields=['subject_ref', 'occurred_at'], name='agent_obser_subject_c1802b_idx')],
            },
        ),
        migrations.CreateModel(
            name='RefusalCount',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source', models.CharField(choices=[('sweep', 'Sweep'), ('mqtt', 'MQTT'), ('alertmanager', 'Alertmanager'), ('prometheus', 'Prometheus')], max_length=16)),
                ('reason', models.CharField(max_length=32)),
                ('total', models.PositiveBigIntegerField(default=0)),
                ('last_at', models.DateTimeField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('source', 'reason'), name='one_count_for_a_refusal')],
            },
        ),
    ]
