from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("sensors", "0001_initial")]

    operations = [migrations.RenameField("cursor", "glance", "change_marker")]
