from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=64)),
                ('subject_id', models.BigIntegerField()),
                ('attempts', models.PositiveSmallIntegerField(default=0, help_text='Also the fence: only the latest may write.')),
                ('most_attempts', models.PositiveSmallIntegerField()),
                ('holder', models.CharField(blank=True, help_text='host:pid, or nothing while the job waits.', max_length=300)),
                ('waiting_since', models.DateTimeField()),
                ('due_at', models.DateTimeField(db_index=True, help_text='When the lease ends, or the queue is told again.')),
            ],
        ),
        migrations.CreateModel(
            name='KeyPrint',
            fields=[
                ('name', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('digest', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Pulse',
            fields=[
                ('name', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('at', models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name='Routine',
            fields=[
                ('name', models.CharField(max_length=200, primary_key=True, serialize=False)),
                ('runs', models.BigIntegerField(default=0, help_text='Also the fence: only the latest run may write.')),
                ('held_until', models.DateTimeField(help_text='When the lease ends, or nothing between runs.', null=True)),
                ('started_at', models.DateTimeField(null=True)),
                ('succeeded_at', models.DateTimeField(null=True)),
                ('failure', models.CharField(blank=True, help_text='The class of error that ended the last run.', max_length=100)),
            ],
        ),
    ]
