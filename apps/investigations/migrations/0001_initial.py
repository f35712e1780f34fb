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
            name='DisputeFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('merchant_scope', models.TextField(help_text="The asker's MIDs at the time, if limited.", null=True)),
                ('as_of', models.DateTimeField()),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('status', models.CharField(default='running', max_length=16)),
                ('name', models.CharField(max_length=200)),
                ('date_order', models.CharField(blank=True, max_length=3)),
                ('error', models.TextField(blank=True)),
                ('row_count', models.PositiveIntegerField()),
                ('rows_done', models.PositiveIntegerField(default=0)),
                ('content', models.BinaryField(help_text='Redacted, compressed CSV: the rows, and once complete their answers too.')),
                ('tally', models.JSONField(default=list, help_text='Each outcome with its count, commonest first.')),
                ('first_rows', models.JSONField(default=list)),
                ('notes', models.JSONField(default=list)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'db_table': 'agent_dispute_files',
            },
        ),
        migrations.CreateModel(
            name='Investigation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('merchant_scope', models.TextField(help_text="The asker's MIDs at the time, if limited.", null=True)),
                ('as_of', models.DateTimeField()),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('status', models.CharField(default='running', max_length=16)),
                ('question', models.TextField()),
                ('given_scope', models.JSONField(default=dict, help_text='What the asker picked, from which a retry starts again.')),
                ('about', models.CharField(blank=True, db_index=True, help_text='A digest of the scope as asked.', max_length=64)),
                ('provider', models.CharField(blank=True, help_text="Forces a model on, in place of the policy's.", max_length=32)),
                ('model', models.CharField(blank=True, max_length=128)),
                ('is_listed', models.BooleanField(default=True, help_text="An agent's own diagnoses show only with its decisions.")),
                ('cause', models.CharField(blank=True, db_index=True, max_length=64)),
                ('body', models.JSONField(default=dict, help_text='The report so far, without its ledger.')),
                ('revision', models.PositiveIntegerField(default=0, help_text='Rises with each stored step; 0 while queued.')),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='follow_ups', to='investigations.investigation')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='investigations', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'db_table': 'agent_investigations',
            },
        ),
        migrations.CreateModel(
            name='Rating',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('verdict', models.CharField(choices=[('useful', 'Useful'), ('partly', 'Partly'), ('wrong', 'Wrong')], max_length=8)),
                ('at', models.DateTimeField(auto_now=True)),
                ('investigation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='ratings', to='investigations.investigation')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'db_table': 'agent_investigation_ratings',
                'constraints': [models.UniqueConstraint(fields=('investigation', 'user'), name='one_rating_a_user')],
            },
        ),
        migrations.CreateModel(
            name='StoredEvidence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveSmallIntegerField()),
                ('entry', models.JSONField()),
                ('investigation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='ledger', to='investigations.investigation')),
            ],
            options={
                'db_table': 'agent_evidence',
                'constraints': [models.UniqueConstraint(fields=('investigation', 'number'), name='one_entry_a_number')],
            },
        ),
    ]
