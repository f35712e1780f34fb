"""A small estate that trades at random, and a way to query it."""

from datetime import timedelta
from decimal import Decimal
from random import Random

from apps.estate import models as tables
from apps.tools import boundary
from apps.tools.queries import run_query
from tests.support.estates import NOW

MIDS = [f"88000000000000{number}" for number in range(4)]
TERMINALS = 12
DAYS = 12
ATTRIBUTES = {"area": ["North", "South", "Quay"], "carrier": ["Aurora", "Boreal", None], "model": ["M1", "M2"]}


def ask(dataset, user=None, row_cap=500, **query):
    caller = boundary.Caller.of(user, "test", rate_limited=False)
    return boundary.read(run_query, {"dataset": dataset, **query}, caller, row_cap).result


def where(field, *values, op="is"):
    return {"field": field, "op": op, "values": list(values)}


def days_ago(start, end=0):
    return {"start": NOW - timedelta(days=start), "end": NOW - timedelta(days=end)}


def serial_of(number):
    return f"SN{number:04}"


def keys_of(terminal):
    return f"7000{terminal:04}", MIDS[terminal % len(MIDS)]


def card(terminal, amount, at, rrn, **more):
    tid, mid = keys_of(terminal)
    row = {"s_tid": tid, "s_mid": mid, "total_amount": Decimal(amount), "created_at": at, "reference_no": f"{rrn:012}"}
    return row | more


def add_payment(estate, amount, at=NOW - timedelta(hours=1), terminal=0, rrn=999_000, **more):
    more = {"currency_code": "784", "response_code": "00", "masked_card_no": "411111******1111"} | more
    return estate.add(tables.ApprovedPayment, **card(terminal, amount, at, rrn, **more))


def add_fleet(estate, random):
    merchants = [estate.add_merchant(mid, f"Shop {number}") for number, mid in enumerate(MIDS)]
    for number in range(TERMINALS):
        terminal = {"serial_number": serial_of(number), "merchant_id": keys_of(number)[1], "status": "online"}
        terminal |= {"heart": NOW - timedelta(hours=3 * (number % 5 == 0))}
        estate.add_all(tables.Terminal, [terminal | {name: random.choice(words) for name, words in ATTRIBUTES.items()}])
        estate.register(serial_of(number), keys_of(number)[0], merchants[number % len(MIDS)])


def add_trade(estate, seed=1, payments=150):
    random = Random(seed)
    add_fleet(estate, random)

    def some(count, first_rrn):
        minutes = sorted((random.randrange(10, DAYS * 1440) for _ in range(count)), reverse=True)
        return [
            card(
                random.randrange(TERMINALS),
                Decimal(random.randrange(100, 90_000)) / 100,
                NOW - timedelta(minutes=ago),
                rrn,
            )
            for rrn, ago in enumerate(minutes, first_rrn)
        ]

    def with_card(row, *codes):
        currency = random.choice(["784"] * 6 + ["840"])
        return row | {
            "currency_code": currency,
            "response_code": random.choice(codes),
            "masked_card_no": "411111******1111",
        }

    approved = estate.add_all(tables.ApprovedPayment, [with_card(row, "00") for row in some(payments, 1000)])
    estate.add_all(tables.FailedPayment, [with_card(row, "05", "51", "91") for row in some(payments // 4, 5000)])
    reversals = [
        {name: row[name] for name in ("s_tid", "s_mid", "reference_no", "total_amount")}
        | {"created_at": row["created_at"] + timedelta(minutes=2), "status": random.choice(["COMPLETED", "FAILED"])}
        for row in random.sample(approved, payments // 10)
    ]
    estate.add_all(tables.Reversal, reversals)
    names = {"tid": "s_tid", "merchant_mid": "s_mid", "amount": "total_amount", "inserted_at": "created_at"}
    estate.add_all(
        tables.QrPayment,
        [
            {name: row[theirs] for name, theirs in names.items()}
            | {"rrn": row["reference_no"], "status": random.choice(["success"] * 4 + ["declined", "pending"])}
            for row in some(payments // 3, 8000)
        ],
    )
    estate.add(tables.Template, name="Base", config_type="parameter", version="1", is_active=True)
    estate.add_all(
        tables.Push,
        [
            {
                "serial_number": serial_of(random.randrange(TERMINALS)),
                "inserted_at": row["created_at"],
                "template_id": 1,
            }
            | {"config_type": "parameter", "version": "1", "sent_at": row["created_at"]}
            | {"status": random.choice(["acknowledged", "acknowledged", "failed", "sent"])}
            for row in some(payments // 2, 0)
        ],
    )
