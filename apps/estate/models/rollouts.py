"""The TMS's application packages and their rollouts."""

from django.db import models

from apps.estate.dialect.fields import Moment, Word
from apps.estate.models.base import LOOSE, NumberedModel
from apps.estate.models.fleet import DeviceRecord
from apps.estate.visibility import Owner


class Package(NumberedModel):
    owner = Owner.EVERYONE

    name = models.CharField(max_length=128)
    version = models.CharField(max_length=32)
    file_size = models.BigIntegerField()
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "app_packages"


class Rollout(NumberedModel):
    owner = Owner.EVERYONE

    package = models.ForeignKey(Package, **LOOSE)
    name = models.CharField(max_length=128, null=True)
    status = Word("running paused completed rolled_back")
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "app_upgrade_configs"


class DeviceUpgrade(DeviceRecord):
    """`status` is the furthest step reached, and `update_result` is null until the end. Wave 1 is the canary."""

    config = models.ForeignKey(Rollout, **LOOSE)
    package = models.ForeignKey(Package, **LOOSE)
    wave = models.IntegerField()
    status = Word("pending downloading installing installed")
    update_result = Word("success failed", null=True)
    remark = models.TextField(null=True)
    pushed_time = Moment(null=True)
    finish_time = Moment(null=True)

    class Meta(DeviceRecord.Meta):
        db_table = "app_upgrade_device_status"
        indexes = [
            models.Index(fields=["package"], name="upgrade_status_package"),
            models.Index(fields=["serial_number"], name="upgrade_status_serial"),
            models.Index(fields=["pushed_time"], name="upgrade_status_time"),
        ]
