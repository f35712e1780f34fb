import apps.tools.models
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
            name='OutsideServer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(help_text='Its tools are called outside_NAME_TOOL in reports.', max_length=16, unique=True, validators=[django.core.validators.RegexValidator('\\A[a-z][a-z0-9]*\\Z', 'Use lower-case letters and digits, a letter first.')])),
                ('url', models.CharField(help_text='Its host must be in MCP_OUTSIDE_HOSTS.', max_length=200, validators=[apps.tools.models.check_address], verbose_name='URL')),
                ('allowed_tools', models.TextField(blank=True, help_text='One name a line. List only tools that read: Tillwatch cannot tell what a tool does.')),
                ('is_enabled', models.BooleanField(default=True, verbose_name='enabled')),
                ('offered', models.JSONField(default=dict, editable=False, help_text='Its tools as they stood when it was last saved in the admin.')),
            ],
            options={
                'verbose_name': 'outside MCP server',
            },
        ),
        migrations.CreateModel(
            name='ToolCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('via', models.CharField(max_length=64)),
                ('tool', models.CharField(max_length=128)),
                ('params', models.JSONField()),
                ('scans_fleet', models.BooleanField()),
                ('row_count', models.PositiveIntegerField(default=0)),
                ('duration_ms', models.PositiveIntegerField(default=0)),
                ('error', models.TextField(blank=True)),
                ('user', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'indexes': [models.Index(fields=['user', 'at'], name='tools_toolc_user_id_8cd724_idx')],
            },
        ),
    ]
