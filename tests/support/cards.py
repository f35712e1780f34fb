"""Card numbers made for tests, and the ways that people and devices write them."""

import re

from hypothesis import strategies as st
from stdnum import luhn

CARD = "4539578763621486"
MASKED = "453957******1486"

ISSUERS = {"4": (13, 16, 19), "51": (16,), "2221": (16,), "37": (15,), "36": (14,), "35": (16, 17, 18, 19)}
ISSUERS |= {"62": (14, 15, 16, 19), "6011": (16,), "81": (16,), "9792": (16,)}
GAPS = [" ", "-", ".", "\u00a0", "\u202f", "\u2013", "  ", " - ", "_", "\t"]
ZEROS = ["0", "\u0660", "\u06f0", "\u0966", "\uff10"]


def with_check_digit(digits):
    return digits + luhn.calc_check_digit(digits)


def digits(length):
    return st.randoms(use_true_random=False).map(lambda chance: "".join(chance.choices("0123456789", k=length)))


def digits_in(text):
    return "".join(str(int(digit)) for digit in re.findall(r"\d", text))


def in_fours(number, gap):
    return gap.join(re.findall(".{1,4}", number))


def in_script(text, zero):
    return text.translate({ord("0") + value: ord(zero) + value for value in range(10)})


@st.composite
def card_numbers(draw):
    prefix = draw(st.sampled_from(sorted(ISSUERS)))
    length = draw(st.sampled_from(ISSUERS[prefix]))
    return with_check_digit(prefix + draw(digits(length - len(prefix) - 1)))


@st.composite
def written_cards(draw):
    """A number, and a text that holds it."""
    number, gap = draw(card_numbers()), draw(st.sampled_from(GAPS))
    forms = [number, in_fours(number, gap)]
    if len(number) in (14, 15):
        forms.append(gap.join([number[:4], number[4:10], number[10:]]))
    written = in_script(draw(st.sampled_from(forms)), draw(st.sampled_from(ZEROS)))
    before = ["", "pan=", "PAN", "x", "card no. ", "2031-03-20 ", "12.50 ", "0042 ", "09:15:00 ", "***", '{"a": "']
    after = ["", ".", "ok", " 12/33", " 1233", " 150.00", " 2031-03-20", " 09:15", "-01", "***", '"}', f" {CARD}"]
    return number, draw(st.sampled_from(before)) + written + draw(st.sampled_from(after))
