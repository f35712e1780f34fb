from datetime import UTC, datetime

import pytest

from apps.core import clock
from apps.estate import models as tables
from tests.support.estates import Estate, reading, sqlite_urls

ASKED_AT = datetime(2031, 3, 20, 11, 0, tzinfo=UTC)  # a Thursday, 15:00 in Dubai
MERCHANTS = [
    ("770000000000011", "Joe's Diner"),
    ("770000000000022", "Café Olé"),
    ("770000000000033", "مطعم الأمير"),
    ("000000004400044", "Harbour Books & Maps"),
    ("770000000000055", "Lotus Spa"),
    ("770000000000066", "Lotus Spa"),
    ("770000000000077", "Kestrel Pharmacy 24"),
    ("770000000000088", "The Corner Shop"),
]
TERMINALS = [
    ("55010020030041", "20000011", "North Quay", "Aurora", "Pax", "A920"),
    ("PX7K-220431", "20000022", "Zone 1", "Aurora", "Pax", "A80"),
    ("SN4410987", "00300033", "Zone 10", "Three", "Verito", "VX 520"),
    ("00880012345", "20000044", "May Gardens", "du", "Verito", "VX 520"),
    ("55010020030058", "20000055", "Harbour", "Aurora", "Pax", "A920"),
    ("55010020030065", "20000066", "March", "Aurora", "Pax", "A920"),
    ("55010020030072", "20000077", "South Quay", "Aurora", "Pax", "A920"),
    ("55010020030089", "20000088", "Al Rashidiya", "Aurora", "Pax", "A920"),
]


def fill(estate):
    for (mid, name), (serial, tid, area, carrier, vendor, model) in zip(MERCHANTS, TERMINALS, strict=True):
        attributes = {"area": area, "carrier": carrier, "vendor": vendor, "model": model, "connectivity": "cellular"}
        attributes |= {"serial_number": serial, "merchant_id": mid, "group_name": "fuel", "tier": "gold"}
        estate.add_all(tables.Terminal, [attributes])
        estate.register(serial, tid, estate.add_merchant(mid, name))
    estate.add(tables.Terminal, serial_number="66000000000001", area="Old Town", connectivity="wifi")
    for day, (name, version) in enumerate(
        [("TillPay", "4.1.0"), ("TillPay", "4.1.2"), ("Loyalty", "1.7.0"), ("TillPay", "5.0.1")], 1
    ):
        package = estate.add(tables.Package, name=name, version=version)
        title = "Spring refresh" if day == 2 else f"{name} {version}"
        estate.add(
            tables.Rollout,
            id=day + 40,
            package_id=package["id"],
            name=title,
            inserted_at=datetime(2031, 3, day, tzinfo=UTC),
        )
    for name, version, active in [
        ("Forecourt base", "2.0.0", False),
        ("Forecourt base", "2.1.0", True),
        ("Kernel set B", "7.3.0", True),
    ]:
        config_type = "emv_config" if "Kernel" in name else "parameter"
        estate.add(tables.Template, name=name, version=version, is_active=active, config_type=config_type)
    estate.add_all(tables.RiskRule, [{"name": name} for name in ("Large sale", "Card velocity", "Late night refunds")])
    estate.add(tables.CoreTransaction, rrn="000412345678", tid="20000011", merchant_mid=MERCHANTS[0][0])


@pytest.fixture(scope="session")
def named_estate_urls(tmp_path_factory, django_db_blocker):
    with django_db_blocker.unblock(), Estate(*sqlite_urls(tmp_path_factory.mktemp("names"))) as estate:
        estate.create_tables()
        fill(estate)
        return estate.urls


@pytest.fixture
def in_dubai(settings):
    settings.TIME_ZONE = "Asia/Dubai"


@pytest.fixture
def named_estate(named_estate_urls, django_db_blocker, in_dubai):
    """Shared between tests, which only read it."""
    with django_db_blocker.unblock(), reading(named_estate_urls), clock.stopped_at(ASKED_AT):
        yield


@pytest.fixture
def fill_names():
    return fill
