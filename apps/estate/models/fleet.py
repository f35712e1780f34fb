"""The TMS's terminals and what they report."""

from django.db import models

from apps.estate.dialect.fields import Key, Label, Moment, Of, Word
from apps.estate.models.base import NumberedModel
from apps.estate.visibility import Owner

PRESENCE = "online offline"


class Terminal(NumberedModel):
    """`merchant_id` is free text, often but not always a MID. The device writes `remark`."""

    owner, owner_field = Owner.SERIAL, "serial_number"

    serial_number = Key(Of.SERIAL, max_length=32, unique=True)
    vendor = Label(max_length=32, null=True)
    model = Label(max_length=32, null=True)
    firmware_version = Label(max_length=32, null=True)
    area = Label(max_length=64, null=True)
    group_name = Label(max_length=64, null=True)
    tier = Label(max_length=16, null=True)
    merchant_id = Key(Of.FREE_TEXT, max_length=32, null=True)
    connectivity = Word("cellular wifi ethernet", is_open=True, null=True)
    carrier = Label(max_length=32, null=True)
    status = Word(PRESENCE)
    heart = Moment(null=True)
    app_version = Label(max_length=32, null=True)
    parameter_config_version = Label(max_length=32, null=True)
    emv_config_version = Label(max_length=32, null=True)
    keys_config_version = Label(max_length=32, null=True)
    remark = models.TextField(null=True)
    inserted_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "tms_terminals"
        indexes = [
            models.Index(fields=["area"], name="tms_terminals_area"),
            models.Index(fields=["merchant_id"], name="tms_terminals_merchant"),
        ]


class DeviceRecord(NumberedModel):
    """A row about one terminal. `terminal` has no column of its own: it joins on the serial number."""

    owner, owner_field = Owner.SERIAL, "serial_number"

    serial_number = Key(Of.SERIAL, max_length=32)
    terminal = models.ForeignObject(
        Terminal, models.DO_NOTHING, from_fields=["serial_number"], to_fields=["serial_number"], related_name="+"
    )

    class Meta(NumberedModel.Meta):
        abstract = True


class StatusLog(DeviceRecord):
    """A row that repeats the status before it is no change."""

    status = Word(PRESENCE)
    logged_at = Moment()

    class Meta(DeviceRecord.Meta):
        db_table = "tms_terminal_status_logs"
        indexes = [
            models.Index(fields=["serial_number", "logged_at"], name="status_logs_serial"),
            models.Index(fields=["logged_at"], name="status_logs_time"),
        ]


class StatusItem(DeviceRecord):
    """Readings as the device wrote them: not always numbers, and many devices send none."""

    item_key = Word("battery_pct signal_dbm free_storage_mb clock_offset_s", is_open=True, max_length=64)
    item_value = models.CharField(max_length=255, null=True)
    reported_at = Moment()

    class Meta(DeviceRecord.Meta):
        db_table = "tms_terminal_status_items"
        indexes = [models.Index(fields=["serial_number", "reported_at"], name="status_items_serial")]


class RemoteLog(DeviceRecord):
    level = Word("debug info warn error", is_open=True, max_length=8, null=True)
    message = models.TextField(null=True)
    logged_at = Moment()

    class Meta(DeviceRecord.Meta):
        db_table = "terminal_remote_logs"
        indexes = [models.Index(fields=["serial_number", "logged_at"], name="remote_logs_serial")]


class GroupRuleChange(NumberedModel):
    group_name = models.CharField(max_length=64)
    description = models.TextField(null=True)
    changed_by = models.CharField(max_length=64, null=True)
    changed_at = Moment()

    class Meta(NumberedModel.Meta):
        db_table = "terminal_group_rule_changes"
