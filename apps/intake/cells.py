"""The identifiers in a cell. One that a spreadsheet has damaged is refused: it would quietly match nobody."""

import re
from collections.abc import Iterator

import phonenumbers

from apps.core.errors import Invalid
from apps.intake import vocabulary
from apps.vault.identifiers import Identifier, Kind

_ERROR = re.compile(r"#[A-ZÜ/0]+[!?]|#N/?[AV]|#{3,}")
_SCIENTIFIC = re.compile(r"[+-]?\d(?:[.,]\d+)?E[+-]\d+", re.IGNORECASE)
_EMAIL = re.compile(r"[^\s@<>()\"]+@[^\s@<>()\".]+(?:\.[^\s@<>()\".]+)+")
_PHONE = re.compile(r"\(?\+?[\d\s()./\u2010-\u2015-]+")
# Address books wrap a phone number in marks of writing direction.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")
# A damaged decoding leaves the replacement character, or the two letters of one UTF-8 character.
_GARBLED = re.compile("\ufffd|[ÃÂ][\x80-\xbfŸœ–]")


def checked(text: str) -> str:
    if _ERROR.fullmatch(text):
        raise Invalid("A formula in this cell has no result.")
    return text


def is_blank(text: str) -> bool:
    return vocabulary.plain(text) in vocabulary.BLANKS


def identifiers(kind: Kind, text: str) -> Iterator[Identifier]:
    text = _INVISIBLE.sub("", checked(text)).strip()
    if is_blank(text):
        return
    if _GARBLED.search(text):
        raise Invalid("Some letters are garbled. Choose another encoding, or save the file as CSV UTF-8.")
    if _SCIENTIFIC.fullmatch(text):
        raise Invalid(
            "The spreadsheet has rounded this number. Format the column as text, and type it again."
        )
    if kind is Kind.EMAIL:
        yield from map(_email, filter(None, re.split(r"[\s,;]+", text)))
    elif kind is Kind.PHONE:
        yield from map(_phone, filter(str.strip, re.split(r"[,;\r\n]", text)))
    else:
        yield Identifier(kind, " ".join(text.split()) if kind is Kind.NAME else text)


def _email(text: str) -> Identifier:
    address = text.removeprefix("mailto:")
    if not _EMAIL.fullmatch(address):
        raise Invalid("This is not an e-mail address.")
    return Identifier(Kind.EMAIL, address)


def _phone(text: str) -> Identifier:
    number = text.strip().removeprefix("'")
    if not _PHONE.fullmatch(number) or re.fullmatch(r"\d+\.0+", number):
        raise Invalid("This is not a phone number.")
    if re.fullmatch(r"[1-9]\d+", number) and not _is_international(number):
        raise Invalid("This number may have lost a leading 0. Write it with its country code, as +49 151 …")
    return Identifier(Kind.PHONE, number)


def _is_international(digits: str) -> bool:
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(f"+{digits}"))
    except phonenumbers.NumberParseException:
        return False
