import hashlib

from apps.domains.config.tools import diff_versions, get_artifact_metadata, get_config_versions
from apps.estate.models import ConfigFile, RemoteLog, Template, Terminal
from apps.tools.lookups import search_logs
from tests.support.estates import LONG_AGO
from tests.support.inquiries import call


def versions(estate, *contents, config_type="parameter"):
    rows = [
        {"name": "Host", "config_type": config_type, "version": str(n), "content": c} for n, c in enumerate(contents)
    ]
    return estate.add_all(Template, rows)[-1]["id"]


def test_a_diff_reaches_nested_settings_and_hides_secret_values(estate):
    latest = versions(
        estate, {"tls": {"v": 1}, "old": True, "password": "swordfish"}, {"tls": {"v": 2}, "password": "marlin"}
    )
    diff = call(diff_versions, template_id=latest)
    assert diff.summary() == "Version 1 of Host differs from 0: old removed; password changed; tls.v from 1 to 2."
    assert "marlin" not in diff.model_dump_json()


def test_key_templates_are_never_compared(estate):
    diff = call(diff_versions, template_id=versions(estate, {"a": 1}, {"a": 2}, config_type="keys_config"))
    assert (diff.compared, diff.changes) == (False, [])


def test_a_template_for_any_model_is_among_a_models_versions(estate):
    estate.add_all(Template, [{"model": "K1"}, {"model": "K2"}, {}])
    assert [row.template_id for row in call(get_config_versions, model="K1").templates] == [3, 1]


def test_only_files_inside_the_root_and_outside_keys_directories_are_opened(estate, settings, tmp_path):
    settings.ARTIFACT_ROOT = str(root := tmp_path / "ota")
    (root / "keys").mkdir(parents=True)
    for path in (root / "a.zip", root / "keys/k.zip", tmp_path / "outside.zip"):
        path.write_bytes(b"bytes")
    (root / "link.zip").symlink_to(root / "keys/k.zip")
    paths = ["gone.zip", "a.zip", "keys/k.zip", "../outside.zip", "link.zip"]
    estate.add_all(ConfigFile, [{"template_id": 1, "file_path": path} for path in paths])
    on_disk = call(get_artifact_metadata, template_id=1).on_disk
    assert [(file.file_path, file.checksum) for file in on_disk] == [
        ("a.zip", hashlib.sha256(b"bytes").hexdigest()),
        ("gone.zip", None),
    ]


def test_a_log_search_cannot_confirm_masked_digits(estate):
    estate.add(Terminal, serial_number="A1")
    estate.add(RemoteLog, serial_number="A1", message="read card 4539148803436467")
    window = {"start": LONG_AGO, "end": LONG_AGO.replace(day=2)}
    assert call(search_logs, contains="READ card", **window).total == 1
    assert call(search_logs, contains="4539148803", **window).total == 0
