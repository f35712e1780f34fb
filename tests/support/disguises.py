"""The encodings, wrappings and dumps in which a card number reaches a log, and a search that sees through them."""

import base64
import gzip
import html
import json
import quopri
import re
import zlib
from urllib.parse import quote, quote_plus

from tests.support.cards import digits_in, in_fours, in_script

EXPIRY, PIN_BLOCK = "3312", "A1B2C3D4E5F60718"

ENCODINGS = {
    "percent": lambda text: quote(text, safe=""),
    "form": quote_plus,
    "percent, every byte": lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    "named entities": lambda text: html.escape(text).replace(" ", "&nbsp;"),
    "decimal entities": lambda text: "".join(f"&#{ord(char)};" for char in text),
    "hex entities": lambda text: "".join(f"&#x{ord(char):X};" for char in text),
    "json": lambda text: json.dumps(text)[1:-1],
    "json, every character": lambda text: "".join(f"\\u{ord(char):04x}" for char in text),
    "backslash x": lambda text: "".join(f"\\x{byte:02x}" for byte in text.encode()),
    "quoted-printable": lambda text: quopri.encodestring(text.encode(), quotetabs=True).decode(),
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base64 in lines": lambda text: base64.encodebytes(text.encode()).decode().strip(),
    "base64 for URLs": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "base32 in lower case": lambda text: base64.b32encode(text.encode()).decode().lower().rstrip("="),
    "base32hex": lambda text: base64.b32hexencode(text.encode()).decode(),
    "gzip": lambda text: base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode(),
    "zlib": lambda text: zlib.compress(text.encode()).hex(),
    "Go bytes": lambda text: f"[{' '.join(map(str, text.encode()))}]",
    "octal bytes": lambda text: " ".join(f"{byte:03o}" for byte in text.encode()),
    "hex": lambda text: text.encode().hex(),
    "byte list": lambda text: f"<<{', '.join(map(str, text.encode()))}>>",
}


def payment_message(number, coding="ascii"):
    """An authorisation request with the number in field 2 and in track 2. `coding` is a codec's name, or "packed"."""
    bitmap, track = bytes.fromhex("7234058020C09200"), f"{number}={EXPIRY}2011234567890"
    fields = [
        str(len(number)),
        number,
        "000000",
        "000000042125",
        "1116174900",
        "589291",
        EXPIRY,
        str(len(track)),
        track,
    ]
    if coding == "packed":
        body = b"".join(bytes.fromhex(field.replace("=", "D") + "F" * (len(field) % 2)) for field in fields)
        return b"\x02\x00" + bitmap + body + bytes.fromhex(PIN_BLOCK)
    return "0200".encode(coding) + bitmap + "".join(fields).encode(coding) + bytes.fromhex(PIN_BLOCK)


def hex_dump(data, width=16, offset="{:04x}  ", group=1, gap=" ", column="  {}", prefix="", upper=True):
    lines = []
    for start in range(0, len(data), width):
        row = data[start : start + width]
        digits = row.hex().upper() if upper else row.hex()
        cells = gap.join(re.findall(f".{{1,{2 * group}}}", digits))
        full = 2 * width + len(gap) * ((width - 1) // group)
        shown = re.sub(rb"[^ -~]", b".", row).decode()
        lines.append(prefix + offset.format(start) + (cells.ljust(full) + column.format(shown) if column else cells))
    return "\n".join(lines)


def jpos_xml(number):
    fields = {2: number, 4: "000000042125", 14: EXPIRY, 35: f"{number}={EXPIRY}201123", 52: PIN_BLOCK}
    return "\n".join(
        ["<isomsg>", *(f'  <field id="{n}" value="{value}"/>' for n, value in fields.items()), "</isomsg>"]
    )


def disguises(number):
    """One of each kind, by name."""
    grouped = in_fours(number, "\u00a0")
    found = {name: encode(f"paid by {in_fours(number, ' ')} today") for name, encode in ENCODINGS.items()}
    return found | {
        "twice": quote(quote(grouped)),
        "stray space": f"card {number[:-4]} {number[-4:]}",
        "full width": in_script(in_fours(number, "|"), "\uff10"),
        "text dump": hex_dump(payment_message(number)),
        "packed dump": hex_dump(payment_message(number, "packed"), width=8),
        "xml": jpos_xml(number),
    }


def traces_of(number, text):
    """The names of the disguises of which `text` still holds the telling part, that is the number's middle."""
    middle = number[6:12]
    found = {"digits"} if middle in text or number in digits_in(text) else set()
    for name, disguise in disguises(number).items():
        lines = disguise.splitlines()
        part = lines[1][6:29] if "dump" in name else disguise[len(disguise) * 2 // 5 : len(disguise) * 7 // 10]
        spellings = (part, json.dumps(part)[1:-1], html.escape(part), repr(json.dumps(part)[1:-1])[1:-1])
        if name != "xml" and any(spelling in text for spelling in spellings):
            found.add(name)
    return found | ({"PIN block"} if PIN_BLOCK in text else set())
