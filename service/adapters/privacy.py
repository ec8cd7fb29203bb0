"""Which of a call's custom parameters its readers may see.

Dialogue managers join on order numbers, dates and the like, so a parameter is withheld only if it
is plainly a credential, a phone number or a card number.
"""

import re
from collections.abc import Collection
from urllib.parse import unquote, unquote_plus

from angerline.service.adapters.base import Start

MAX_NAME_CHARS = 64
HIDDEN_NAME = "(hidden)"  # stands for a name that is itself private

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_NOT_A_LETTER = re.compile(r"[^a-z]+")

# These match a name's words, in lower case and with a space between them.
_SECRET_NAME = re.compile(
    r"token|secret(?!ar)|passw|passc|passphrase|pwd|signature|credential|jwt|bearer|cookie"
    r"|authori[sz]ation|\b(o?auth|pin|pass|sig|otp|cvv|cvc|ssn)\b|^(x )?key$"
    r"|(api|access|account|app|auth|client|encryption|licen[cs]e|master|private|service|session"
    r"|shared|signing|stream|subscription) ?key"
)
_PARTY_NAME = re.compile(
    r"^(x |sip )*(from|to|caller|callee|called|calling|cli|clid|tel|mobile|(tele)?phone)"
    r"( ?(id|name|number|num|no|party|uri))*$|\b(ani|dnis|msisdn)\b"
)
_PHONE_NAME = re.compile(r"phone|caller|callee|called|callback|\b(from|to|tel|mobile|cell|fax)\b")
_REFERENCE_NAME = re.compile(
    r"order|ticket|account|invoice|case|booking|policy|member|customer|tracking|time|\b(id|ref)"
)

_CREDENTIAL = re.compile(
    r"^(bearer \S+|basic (?=\S*[\d=])[a-z\d+/]{8,}=*)$|\beyj[\w-]{8}|://[^/@\s]{1,256}@"
    r"|(token|secret|password|pwd|signature|(api|access)[_-]?key|\bkey|\bsig|\bauth)\"?[=:]\S"
)
_RANDOM_KEY = re.compile(r"(?=.*\d)[a-z\d+/=_-]*[a-z\d]{20}[a-z\d+/=_-]*")
_UUID_OR_DATE = re.compile(
    r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"
    r"|\b((19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](19|20)\d\d)(?!\d)"
)
_NUMBER = re.compile(r"(?<![a-z\d])(\d[ ()./-]{0,2}){6,18}\d(?![a-z\d])")
_DIALLED = re.compile(
    r"(?<![a-z\d])\+ ?(\d[ ()./-]{0,2}){7}|\b(sips?|tel):\+?\d{5}|\(\d{2,5}\) ?\d{3,4}[ -]?\d{3}"
    r"|(?<![\w.-])(1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}(?![\w-])"
    r"|^ \d{8,15}$"  # a plus sign that was not escaped in a URL
)
_NATIONAL = re.compile(r"1?[2-9]\d\d[2-9]\d{6}|0[1-9]\d{8,9}|00[1-9]\d{8,13}")
_CARD = re.compile(r"(?<![a-z\d])[2-6](\d{12,18}|\d{3}([ -]\d{3,6}){2,3})(?![a-z\d])")


def looks_private(name: str, value: str) -> bool:
    words = _NOT_A_LETTER.sub(" ", _WORD_START.sub(" ", name).lower()).strip()
    value = unquote(value).lower()
    return bool(
        _SECRET_NAME.search(words)
        or _PARTY_NAME.search(words)
        or _CREDENTIAL.search(value)
        or (words.endswith("key") and _RANDOM_KEY.fullmatch(value[:256]))
        or _has_private_number(value, words)
        or _has_private_number(name.lower())
    )


def _has_private_number(text: str, name_words: str = "") -> bool:
    text = _UUID_OR_DATE.sub("x", text)
    if _DIALLED.search(text) or any(_passes_luhn(card[0]) for card in _CARD.finditer(text)):
        return True
    numbers = [re.sub(r"\D", "", number[0]) for number in _NUMBER.finditer(text)]
    if _PHONE_NAME.search(name_words):
        return bool(numbers)
    return not _REFERENCE_NAME.search(name_words) and any(map(_NATIONAL.fullmatch, numbers))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return len(digits) >= 13 and total % 10 == 0


def publishable(
    start: Start, allowed: Collection[str], denied: Collection[str], keys: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """The parameters to publish and the names of the rest. Nothing lets one of our `keys` out."""
    allowed, denied = ({name.lower() for name in names} for names in (allowed, denied))

    def holds_a_key(text: str) -> bool:
        forms = text, unquote(text), unquote_plus(text), unquote(unquote(text))
        # In a URL, a key's plus sign is read as a space.
        return any(key.replace(" ", "+") in f.replace(" ", "+") for key in keys for f in forms)

    public, withheld = {}, []
    for name, value in (start.parameters | start.withheld).items():
        wanted = name.lower() not in denied and (
            name in start.parameters or name.lower() in allowed
        )
        if wanted and value is not None and not holds_a_key(f"{name}={value}"):
            public[name] = value
        else:
            hide = len(name) > MAX_NAME_CHARS or holds_a_key(name) or _has_private_number(name)
            withheld.append(HIDDEN_NAME if hide else name)
    return public, withheld
