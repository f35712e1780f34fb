import pytest

from apps.estate import models as tables
from tests.support.estates import NOW
from tests.support.traced_payments import pay
from tests.support.users import logged_in


@pytest.fixture
def shops(estate):
    """Two merchants, each with a terminal and a payment. Their text would be markup if it could."""
    for n, name in ((1, "Quay <b>Bakery</b>"), (2, "Quay Books")):
        estate.register(f"SN-00000{n}", f"1000000{n}", estate.add_merchant(f"M00000{n}", name))
        terminal = {"serial_number": f"SN-00000{n}", "merchant_id": f"M00000{n}", "remark": "<b>remark</b>"}
        estate.add(tables.Terminal, **terminal, status="online", heart=NOW, area="Old Port")
        pay(estate, rrn=f"00030000000{n}", tid=f"1000000{n}", mid=f"M00000{n}", n=n)
    return estate


@pytest.fixture
def operator(make_user):
    return logged_in(make_user())


@pytest.fixture
def baker(make_user):
    return logged_in(make_user("baker", merchants=["M000001"]))
