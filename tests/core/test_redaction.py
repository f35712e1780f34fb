import json
import logging
import random
import uuid
from decimal import Decimal
from hashlib import sha256
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stdnum import luhn

from apps.core.logs import RedactingFormatter
from apps.core.redaction import redact, redact_text
from apps.core.redaction.numbers import passes_luhn
from tests.support.cards import CARD, MASKED, digits_in, in_fours, in_script, with_check_digit, written_cards

SERIAL = with_check_digit("7731000012345")
IBAN = "GB82WEST12345698765432"
KEY = "0A1B2C3D4E5F60718293A4B5C6D7E8F9"

REDACTED = {
    CARD: MASKED,
    f"pan{CARD}ok": f"pan{MASKED}ok",
    in_fours(CARD, "\u00a0"): MASKED,
    "4539 5787-6362 1486": MASKED,
    "45395787 63621486": MASKED,
    "453957 876362 1486": MASKED,
    "45 39 57 87 63 62 14 86": MASKED,
    " ".join(CARD): MASKED,
    "45395787 63621486 1233": "453957**************",
    "5A 08 45 39 57 87 63 62 14 86 5F": "[removed]",
    "1250-45395787 63621486": f"1250-{MASKED}",
    "2031-03-20 45395787 63621486": f"2031-03-20 {MASKED}",
    "4,539,578,763,621,486": MASKED,
    "RRN 612345678901 453957 8763621486": f"RRN 612345678901 {MASKED}",
    "card 4539578763621487": "card 453957******1487",
    in_script(CARD, "\u0660"): MASKED,
    f"000{CARD}": "000453*********1486",
    f"{CARD}1233": "453957**************",
    f"5A08{CARD}5F24": "[removed]",
    CARD + "f" * 48: MASKED + "f" * 48,
    f"{in_fours(CARD, ' ')} 150.00 on 2031-03-20": f"{MASKED} 150.00 on 2031-03-20",
    f"{CARD} 12/33 123": f"{MASKED} [removed]",
    f"{CARD}|12|2033|123": f"{MASKED}|[removed]",
    f"{CARD} 12/03/2031": f"{MASKED} 12/03/2031",
    f"read ;{CARD}=33121011234567890? ok": "read [removed] ok",
    f"read {CARD}=33121011234567890 ok": "read [removed] ok",
    f"read {CARD}D33121010000000F ok": "read [removed] ok",
    f"read 5713{CARD}D33121010000000F ok": "read [removed] ok",
    f"read {MASKED}=33121011234567890 ok": "read [removed] ok",
    f"read %B{CARD}^DOE/JANE M^3312101000 00123000? ok": "read [removed] ok",
    f"read B{CARD}^DOE/JANE^331210100000123 ok": "read [removed] ok",
    f"read {CARD}^DOE/JANE^331210100000123 ok": "read [removed] ok",
    f"read {CARD}^DOE/JANE^3312101  00123 ok": "read [removed] ok",
    f"read {CARD} = 33121011234 ok": "read [removed] ok",
    "key: q83vEjRWeJCrze8SNFZ4kA==": "key: [removed]",
    "cvv 123, CVC2=4567, cvv123": "cvv [removed], CVC2=[removed], cvv[removed]",
    "<cvv>123</cvv>": "<cvv>[removed]</cvv>",
    "exp 12/33, Expiry date: 3312, valid thru 12/2033": "exp [removed], Expiry date: [removed], valid thru [removed]",
    "PIN 4821 pinBlock=04128ACDEF9876AB": "PIN [removed] pinBlock=[removed]",
    "pin block: 04 12 8A CD EF 98 76 AB sent": "pin block: [removed] sent",
    f"TMK {KEY} key={KEY} kcv: 1A2B3C": "TMK [removed] key=[removed] kcv: [removed]",
    f"loaded key {in_fours(KEY, ' ')} ok": "loaded key [removed] ok",
    "adminPassword=s3,c;ret next": "adminPassword=[removed] next",
    "my password is hunter2": "my password is [removed]",
    'sent {"password": "two words", "port": 1}': 'sent {"password": "[removed]", "port": 1}',
    r"sent {\"password\": \"two words\", \"cvv\": 123}": r"sent {\"password\": \"[removed]\", \"cvv\": [removed]}",
    "mysql://reader:hunter2@db/tms": "mysql://reader:[removed]@db/tms",
    "Authorization: Bearer abcdef0123456789": "Authorization: Bearer [removed]",
    "a -----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY----- b": "a [removed] b",
    f"account {IBAN} closed": "account GB82**************5432 closed",
    f"IBAN{IBAN}": "IBANGB82**************5432",
    f"to {in_fours(IBAN, ' ').lower()} now": "to gb82**************5432 now",
    "mistyped GB83WEST12345698765432": "mistyped GB83**************5432",
    json.dumps({"a": json.dumps({"n": int(CARD), "pin": [1, 2]})}): json.dumps(
        {"a": json.dumps({"n": MASKED, "pin": "[removed]"})}
    ),
    json.dumps([in_fours(CARD, "\u00a0")]): json.dumps([MASKED]),
}


@pytest.mark.parametrize(("text", "expected"), REDACTED.items())
def test_secrets_in_text(text, expected):
    assert redact_text(text) == expected
    assert redact_text(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The password expired; wrong PIN: try again. Key exchange failed, keys_config is 2031.03.1",
        "certificate expires 2031-03-20 09:00, token refresh failed, expected 1234",
        "key ota/parameter/27/vendor/model9, ota/keys/109.zip on track 3, spinning 1234, shipping 12345678",
        "error code 1234, response_code=05",
    ],
)
def test_words_that_resemble_labels_survive(text):
    assert redact_text(text) == text


def ordinary_texts(chance):
    def number(length):
        return "".join(chance.choices("0123456789", k=length))

    month, day, hour, minute = (f"{chance.randint(1, top):02}" for top in (12, 28, 23, 59))
    date, time = f"2031-{month}-{day}", f"{hour}:{minute}:{minute}"
    yield from (f"{date} {time}.{number(6)}", f"{date}T{time}+04:00", f"{day}.{month}.2031 {hour}.{minute}.{minute}")
    yield from (f"{date} {date}", f"{day}/{month}/2031 {hour}{minute}", f"2031{month}{day}-{hour}{minute}{minute}")
    yield from (f"dump_2031{month}{day}{hour}{minute}{minute}.csv", f"ts=19{number(11)}", f"ts=18{number(17)}")
    yield from (sha256(number(9).encode()).hexdigest(), str(uuid.UUID(int=chance.getrandbits(128))))
    yield from (
        f"version 5.1.2031{month}{day}.{number(6)}",
        f"{number(4)}.{number(2)} {number(4)}.{number(2)} 1,250.00",
    )
    yield from (f"TID {number(8)} {number(6)}", f"TIDs {number(8)} {number(8)}", f"{number(8)}, {number(8)}")
    yield from (f"RRN {number(12)} {date}", f"{number(12)} {day}/{month}/2031", f"{number(12)} {number(6)}")
    yield from (
        f"{number(12)} {number(4)}.50",
        " ".join(number(10) for _ in range(5)),
        "2028 2029 2030 203" + number(1),
    )


def test_ordinary_text_survives_whatever_its_digits_add_up_to():
    chance = random.Random(1)
    texts = [text for _ in range(400) for text in ordinary_texts(chance)]
    assert [text for text in texts if redact_text(text) != text] == []


def test_a_checksum_survives_although_it_holds_a_valid_number():
    checksum = f"ab{CARD}cdef" + "0a1b2c" * 7
    assert redact({"checksum": checksum}) == {"checksum": checksum}


@settings(max_examples=400)
@given(written_cards())
def test_no_card_number_survives_and_a_second_pass_changes_nothing(case):
    number, text = case
    redacted = redact_text(text)
    assert number not in digits_in(redacted)
    assert "***" in redacted
    assert redact_text(redacted) == redacted


@pytest.mark.parametrize("gap", [" and ", ".\n", "; "])
def test_secrets_side_by_side_are_all_found(gap):
    for pair in product(REDACTED, repeat=2):
        redacted = redact_text(gap.join(pair))
        assert CARD[6:12] not in digits_in(redacted)
        assert not any(secret in redacted for secret in (KEY, IBAN, "hunter2", "DOE/JANE", "3312101"))
        assert redact_text(redacted) == redacted


@given(st.text("0123456789", min_size=1, max_size=19))
def test_the_luhn_check_agrees_with_the_library(digits):
    assert passes_luhn(digits) == luhn.is_valid(digits)


def test_fields_are_redacted_by_name():
    secrets = ["cvv", "CVV2", "track2", "track_1_data", "pinBlock", "expiry", "card_exp_month", "kek", "tmk_1"]
    secrets += ["wifi_password", "apiKey", "encrypted_pan", "hash_pan"]
    assert redact({name: {"x": 1} for name in secrets}) == dict.fromkeys(secrets, "[removed]")
    kept = {"online_pin": True, "cvv": None, "key": "comm_timeout", "keys_config_version": "7", "input_tokens": 9}
    assert redact(kept) == kept
    assert redact({"key": KEY}) == {"key": "[removed]"}
    assert redact({"beneficiary_iban": "XX00 1234 5678 9012"}) == {"beneficiary_iban": "XX00********9012"}


@pytest.mark.parametrize("field", ["card_no", "masked_card_no", "PAN"])
@pytest.mark.parametrize("value", ["4539578763621487", 4539578763621487, "4539 5787 6362 1487", "45395787****1487"])
def test_a_card_field_is_masked_although_it_fails_luhn(field, value):
    assert redact({field: value}, lambda found: found) == {field: "453957******1487"}


def test_a_row_that_names_a_secret_loses_its_values():
    rows = [{"key": "host.password", "before": "a", "after": "b"}, {"item_key": "cvv", "item_value": "123", "id": 7}]
    assert redact(rows) == [
        {"key": "host.password", "before": "[removed]", "after": "[removed]"},
        {"item_key": "cvv", "item_value": "[removed]", "id": 7},
    ]


def test_numbers_and_keys_are_masked():
    data = {CARD: [int(CARD), float(CARD), -int(CARD), 1931000000002, 0.5], int(CARD) + 1: (Decimal(CARD),)}
    assert redact(data) == {MASKED: [MASKED, MASKED, f"-{MASKED}", 1931000000002, 0.5], int(CARD) + 1: [MASKED]}


def test_the_estate_is_asked_once_and_only_when_in_doubt():
    asked = []

    def known(candidates):
        asked.append(candidates)
        return {SERIAL, f"N9-{CARD}"} & set(candidates)

    assert redact(["2031-03-20", "7731000012340"], known) == ["2031-03-20", "7731000012340"]
    assert not asked
    data = [f"SN{SERIAL} {SERIAL} {SERIAL}", {SERIAL: int(SERIAL)}, f"unit N9-{CARD}"]
    assert redact([*data, CARD], known) == [*data, MASKED]
    assert len(asked) == 1


def test_a_plain_dict_cannot_claim_an_identifier_field():
    assert redact({"rrn": CARD}, None, {"rrn"}) == {"rrn": MASKED}


@pytest.mark.parametrize(
    "unit", ["4", "4 ", "4539 ", "0000-", "cvv ", "password='", "key a", "GB82", "[", "://a:", "*"]
)
def test_long_hostile_text_is_finished(unit):
    """A rule that backtracked would take minutes here."""
    assert redact_text(unit * (60_000 // len(unit)) + f"\n\n\n\n{CARD}").endswith((MASKED, "[removed]"))


def test_log_lines_are_redacted_with_their_tracebacks():
    error = ValueError(f"bad {CARD}")
    record = logging.LogRecord("x", logging.ERROR, "", 0, "got %s", ("cvv=123",), (ValueError, error, None))
    assert RedactingFormatter().format(record) == f"got cvv=[removed]\nValueError: bad {MASKED}"
