import base64
import binascii
import json
import random
import re
import textwrap
import uuid
from decimal import Decimal
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.core.redaction import redact, redact_text
from apps.core.redaction.numbers import is_common_card
from tests.support.cards import CARD, MASKED, card_numbers, digits_in, in_fours, with_check_digit
from tests.support.disguises import (
    ENCODINGS,
    PIN_BLOCK,
    disguises,
    hex_dump,
    jpos_xml,
    payment_message,
    traces_of,
)

REDACTED = {
    f"https://pay.example/r?a=b%20c&n={in_fours(CARD, '%20')}&d=%2F": f"https://pay.example/r?a=b%20c&n={MASKED}&d=%2F",
    f"{in_fours(CARD, '&nbsp;')} &lt;b&gt;%0A {in_fours(CARD, '%2520')}": f"{MASKED} &lt;b&gt;%0A {MASKED}",
    f"n={in_fours(CARD, '=20')}": f"n={MASKED}",
    f"{CARD[:9]}=\r\n{CARD[9:]}": MASKED,
    in_fours(CARD, "\\n"): MASKED,
    "\u2063".join(CARD): MASKED,
    CARD.translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")): MASKED,
    **{in_fours(CARD, gap): MASKED for gap in ("|", ":", "~", "*", ", ", '","', "      ", "</td><td>", "<br/>")},
    "cvv%3D123%26a%3Db": "cvv%3D[removed]%26a%3Db",
    f"row 12.{CARD}": f"row 12.{MASKED}",
    '<field id="14" value="3312"/> <field id="4">1': '<field id="14" value="[removed]"/> <field id="4">1',
    f"<field type='binary' value='{PIN_BLOCK}' id='052'/> \"": "<field type='binary' value='[removed]' id='052'/> \"",
    '<field id="45"><![CDATA[DOE/JANE^3312]]></field>': '<field id="45"><![CDATA[[removed]]]></field>',
    "&lt;field id=%2214%22 value=%223312%22/&gt;": "&lt;field id=%2214%22 value=%22[removed]%22/&gt;",
    f"DE14=3312 F052: {PIN_BLOCK} F39: 05 [014] [3312]": "DE14=[removed] F052: [removed] F39: 05 [014] [[removed]]",
    "5F24=331231, tag 5F24 03 33 12 31, 9F02=000000001250": "5F24=[removed], tag 5F24 [removed], 9F02=000000001250",
    "Tag: 5F24, Length: 3, Value: 331231": "Tag: 5F24, Length: 3, Value: [removed]",
    f"<b>{CARD[:4]}</b> <span>{CARD[4:]}</span>": f"<b>{MASKED}</span>",
    "\0".join(CARD): MASKED,
    "5F20: DOE/JANE": "5F20: [removed]",
    "icc 9F02060000000012505F24033312319F2701 ok": "icc [removed] ok",
    f"sent {payment_message(CARD, 'packed')!r} ok": "sent b'[removed]' ok",
    f"sent {base64.b64encode(payment_message(CARD, 'packed')).decode()} ok": "sent [removed] ok",
    f"sent {payment_message(CARD, 'cp500').hex()} ok": "sent [removed] ok",
    f"sent {payment_message(CARD).hex(':')} ok": "sent [removed] ok",
    f"sent {base64.b64encode(CARD.encode('utf-16-le')).decode()} ok": "sent [removed] ok",
}


@pytest.mark.parametrize(("text", "expected"), REDACTED.items())
def test_what_is_not_secret_keeps_its_spelling(text, expected):
    assert redact_text(text) == expected
    assert redact_text(expected) == expected


def test_the_search_for_disguises_finds_each_until_it_is_redacted():
    for name, text in disguises(CARD).items():
        assert traces_of(CARD, text), name
        assert not traces_of(CARD, redact_text(text)), name


@settings(max_examples=150)
@given(
    card_numbers(),
    st.sampled_from(["", " ", "-", "\u00a0"]),
    st.lists(st.sampled_from(sorted(ENCODINGS)), min_size=1, max_size=3),
    st.sampled_from(["", "a ", "is: "]),
)
def test_a_number_is_found_under_any_layers_of_encoding(number, gap, layers, before):
    """Two numbers that differ only where they are masked must come out the same."""
    twin = next(
        other
        for middle in range(100)
        if (other := with_check_digit(f"{number[:6]}{middle:02}{number[8:-1]}")) != number and other[-1] == number[-1]
    )
    texts = [f"{before}{in_fours(each, gap)} ok" for each in (number, twin)]
    for layer in layers:
        texts = list(map(ENCODINGS[layer], texts))
    redacted, redacted_twin = (redact_text(f"got {text} here") for text in texts)
    assert "***" in redacted or "[removed]" in redacted
    assert redacted == redacted_twin or "[removed]" in redacted + redacted_twin
    assert redacted.startswith("got ")
    assert redacted.endswith(" here")


@given(card_numbers(), st.integers(1, 12), st.booleans(), st.sampled_from([" ", "\n", "-", ". ", "/"]))
def test_a_labelled_number_may_be_split_anywhere(number, place, from_end, gap):
    place = -place if from_end else place
    redacted = redact_text(f"Card number: {number[:place]}{gap}{number[place:]}")
    assert "***" in redacted
    assert sum(map(str.isdigit, redacted)) <= 10 + min(abs(place), len(number) - abs(place))


@pytest.mark.parametrize("place", range(1, 16))
def test_a_common_number_split_by_a_space_needs_no_label(place):
    assert redact_text(f"with {CARD[:place]} {CARD[place:]}.") == f"with {MASKED}."


@settings(max_examples=150)
@given(
    card_numbers(),
    st.sampled_from(["ascii", "packed", "cp500"]),
    st.integers(0, 9),
    st.fixed_dictionaries(
        {
            "width": st.integers(1, 48),
            "offset": st.sampled_from(["", "{:04x}  ", "{:08x}: ", "0x{:04X}:  ", "{:06d} | ", "[{:04x}] "]),
            "group": st.sampled_from([1, 1, 2, 4]),
            "column": st.sampled_from(["", "  {}", "  |{}|"]),
            "prefix": st.sampled_from(["", "    ", "2031-03-20 09:15:00 DEBUG "]),
            "upper": st.booleans(),
        }
    ).filter(lambda form: form["width"] % form["group"] == 0 and (form["width"] > 3 or not form["prefix"])),
    st.sampled_from(["\n", "\r\n", "\\n"]),
)
def test_a_dump_of_a_payment_is_removed_whole(number, coding, header, form, newline):
    dump = hex_dump(b"\x60" * header + payment_message(number, coding), **form)
    text = f"send to host:\n{dump}\nno answer"
    text = json.dumps(text)[1:-1] if newline == "\\n" else text.replace("\n", newline)
    kept = redact_text(text).removeprefix("send to host:").removesuffix("no answer").replace(newline, "")
    assert kept.replace(form["prefix"].strip(), "").strip() == "[removed]", form


@pytest.mark.parametrize("coding", ["ascii", "packed"])
def test_a_dump_that_is_logged_a_line_at_a_time_is_removed(coding):
    lines = hex_dump(payment_message(CARD, coding)).splitlines()
    assert set(redact(lines[:-1])) == {"[removed]"}


@pytest.mark.parametrize("width", range(8, 41))
def test_a_message_that_is_only_wrapped_is_removed(width):
    as_text = payment_message(CARD)[12:-8].decode()
    for digits in (payment_message(CARD).hex(), payment_message(CARD, "packed").hex(), as_text):
        assert redact_text("\n".join(["sent:", *textwrap.wrap(digits, width), "ok"])) == "sent:\n[removed]\nok"


@pytest.mark.parametrize("line_break", ["\n", " \r\n", "\n    ", "\n> > ", "-\n", "\\\n"])
@pytest.mark.parametrize("written", [CARD, in_fours(CARD, " "), in_fours(CARD, "-")])
def test_a_number_in_plain_text_may_be_wrapped_anywhere(written, line_break):
    for place in range(1, len(written)):
        wrapped = written[:place] + line_break + written[place:]
        for before, after in (("paid with ", "."), ("on 2031-03-20 12 ", " 100.00"), ("TID 10000001 ", " today")):
            assert redact_text(before + wrapped + after) == before + MASKED + after


@settings(max_examples=300)
@given(
    card_numbers().filter(is_common_card),
    st.tuples(st.text("0123456789", min_size=4, max_size=60), st.text("0123456789", max_size=60)),
    st.integers(16, 80).filter(lambda width: width != 23),  # at 23 it would be a column of acquirer references
    st.sampled_from(["", "sent ", "the host got "]),
    st.sampled_from(["\n", "\r\n", "\n    ", "\n> ", "\\\n"]),
)
def test_a_number_inside_a_longer_run_may_be_wrapped_at_any_width(number, around, width, before, line_break):
    line = before + number.join(around).ljust(24, "0")  # longer than an acquirer's reference
    wrapped = line_break.join(line[start : start + width] for start in range(0, len(line), width))
    assert number not in digits_in(redact_text(f"log:\n{wrapped}\nno answer"))


@pytest.mark.parametrize("width", range(8, 16))
def test_a_narrow_run_is_told_from_a_column_by_its_first_or_last_line(width):
    run = f"020016{CARD}{'0' * 40}"
    for line in (run[: 4 * width + 2], f"msg {run}"):
        assert CARD not in digits_in(redact_text("\n".join(textwrap.wrap(line.replace(" ", "="), width))))


@pytest.mark.parametrize(
    "encode",
    [
        lambda data: base64.b85encode(data),
        lambda data: base64.a85encode(data, adobe=True),
        lambda data: b"\n" + base64.a85encode(data * 4, wrapcol=72) + b"\n",
        lambda data: b"\n" + b"\n".join(re.findall(b".{1,16}", base64.b32encode(data))) + b"\n",
        lambda data: b"\n" + binascii.b2a_uu(data),
        lambda data: " ".join(f"{byte:08b}" for byte in data).encode(),
    ],
    ids=["base85", "Ascii85", "Ascii85 in lines", "base32 in lines", "uuencode", "bits"],
)
@settings(max_examples=25)
@given(card_numbers(), st.sampled_from(["", " ", "-"]), st.text("abc ", max_size=5))
def test_a_number_in_a_rarer_encoding_is_removed(encode, number, gap, before):
    written = encode(f"{before} {in_fours(number, gap)}".encode()).decode()
    assert redact_text(f"got {written} here").split() == ["got", "[removed]", "here"]


@pytest.mark.parametrize(
    "write",
    [
        lambda number: " ".join(f"\x1b[1;31m{group}\x1b[0m" for group in textwrap.wrap(number, 4)),
        lambda number: " ".join(f"**{group}**" for group in textwrap.wrap(number, 4)),
        lambda number: " ".join(f"0x{pair}" for pair in textwrap.wrap(number, 2)),
        lambda number: f"{number[0]}.{number[1:]}E+15",
        lambda number: repr(bytes.fromhex(f"5a08{number}")),
    ],
    ids=["coloured", "bold", "packed cells", "float", "tagged literal"],
)
def test_a_number_as_logs_and_programs_print_it_is_hidden(write):
    hidden = redact_text(f"got {write('4012888888881881')} here")
    assert hidden.count("88") < 3
    assert "[removed]" in hidden or "401288******1881" in hidden


def test_colours_and_large_floats_keep_their_spelling():
    text = "\x1b[32mok\x1b[0m **12** **13** 4.294967296123457e+15 bytes"
    assert redact_text(text) == text


def test_a_column_of_numbers_is_no_wrapped_card():
    column = f"Terminals:\n    70000001\n    {CARD[:8]}\n    {CARD[8:]}\n    70000002"
    assert redact_text(column) == column


def test_a_message_as_numbered_lines_loses_its_secret_fields():
    lines = "MTI: 0200\n2: {}\n13: [0320]\n014: {}\n15: [0321]\n41: TILL0001\n52: [{}]"
    hidden = lines.format(MASKED, "[removed]", "[removed]")
    assert redact_text(lines.format(CARD, "3312", PIN_BLOCK)) == redact_text(hidden) == hidden
    assert redact(["14: 3312", f"52: {PIN_BLOCK}"]) == ["14: [removed]", "52: [removed]"]
    others = ["13: 2950\n14: 3312\n15: 3100", "14:30 sale", "14: 8"]
    assert redact(others) == others


def test_a_dump_whose_line_breaks_were_lost_is_removed():
    assert redact_text(f"sent {hex_dump(payment_message(CARD))}".replace("\n", " ")) == "sent [removed]"


def test_a_message_keeps_the_fields_that_are_no_secret():
    assert redact_text(jpos_xml(CARD)).split('"')[3::4] == [MASKED, "000000042125", *["[removed]"] * 3]
    assert redact({"mti": "0200", "14": "3312", "39": "05"}) == {"mti": "0200", "14": "[removed]", "39": "05"}
    assert redact([{"5F24": "331231"}, {"tag": "57", "value": "x"}]) == [
        {"5F24": "[removed]"},
        {"tag": "57", "value": "[removed]"},
    ]
    by_hour = {"0": 3, "2": 5, "14": 8}
    assert redact(by_hour) == by_hour


def ordinary_texts(chance):
    def number(length):
        return "".join(chance.choices("0123456789", k=length))

    value = chance.random() * 10 ** chance.randint(-3, 6)
    yield from (f"Heap is at {value} percent", f"{value:.16f}", f"{value},{chance.random()} {value}")
    yield f"share={Decimal(chance.randint(1, 10**6)) / 7919}"
    reference = with_check_digit(f"{chance.choice('27')}4{number(6)}{chance.randint(1, 365):03}{number(11)}")
    yield from (reference, f"chargeback on {reference}.")
    yield from (base64.b64encode(chance.randbytes(32)).decode(), f"https://x.example/a%20b?ts=2031032009{number(1)}")
    yield "\n".join(sha256(chance.randbytes(4)).hexdigest() for _ in range(4))
    yield "\n".join(f"{uuid.UUID(int=chance.getrandbits(128))}" for _ in range(4))
    yield "\n".join(f"2031-03-20 09:{minute:02}:00 sale RRN {number(12)}" for minute in range(6))
    yield "\n".join(f"{number(12)}, {number(8)}" for _ in range(5))
    yield "\n".join(f"{number(12)},till,{number(8)}" for _ in range(5))
    yield "\n".join(["Batch 12", *(number(12) for _ in range(5)), "5 payments"])
    yield from (base64.b32encode(chance.randbytes(20)).decode(), base64.b85encode(chance.randbytes(32)).decode())
    yield from (f"mac {chance.randbytes(6).hex(':')}", json.dumps([chance.randint(0, 100) for _ in range(24)]))
    yield hex_dump(b"AT+CSQ\r\nthe modem does not answer, and is started again\r\n")
    yield "field 14 is missing; bit 52 not set, 2031-03-20; tag 57 absent"
    yield chance.choice("giqGIQ") * 40


def test_ordinary_text_survives():
    chance = random.Random(2)
    texts = [text for _ in range(200) for text in ordinary_texts(chance)]
    assert [text for text in texts if redact_text(text) != text] == []


def test_a_column_of_references_stays_whole_but_hides_no_card():
    chance = random.Random(3)
    rows = [{"ARN": f"7{chance.randrange(10**22):022}", "Acquirer ref.": f"0{n:022}"} for n in range(300)]
    assert redact(rows) == rows
    assert redact([{"ARN": CARD}, {"ARN": f"{CARD}1233123"}]) == [{"ARN": MASKED}, {"ARN": "453957" + "*" * 17}]


@pytest.mark.parametrize(
    "unit",
    [
        *[
            "%25",
            "&amp;",
            "\\",
            "=3D",
            "30 ",
            "3030\n",
            "0000  30\n",
            "QUJD",
            "Qq\n",
            "1, ",
            "\\x30",
            "<field ",
            "card 4 ",
        ],
        *["GQ2TGOJV", "FFFFF", "12345678901234567890\n", "48 ", "00110000"],
    ],
)
def test_long_hostile_text_is_finished(unit):
    """A rule that backtracked would take minutes here."""
    assert redact_text(unit * (20_000 // len(unit)) + f"\n.\n.\n{CARD}").endswith((MASKED, "[removed]"))
