"""Sizes as staff type them. A unit is 1,024 of the one before, as in the sizes that pages show."""

import re
from decimal import Decimal
from typing import Any

from django import forms

from apps.retention.usage import LARGEST_QUOTA

_BYTES = {"TB": 1024**4, "GB": 1024**3, "MB": 1024**2, "KB": 1024, "bytes": 1}
_BY_SPELLING = {unit.lower(): size for unit, size in _BYTES.items()} | {"byte": 1, "b": 1}
# A comma only groups thousands: whoever means one and a half by 1,5 must not get fifteen.
_SIZE = re.compile(r"((?:[0-9]{1,3}(?:,[0-9]{3}){1,6}|[0-9]{1,19})(?:\.[0-9]{1,2})?) *([a-z]+)")


class Size(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return spelled(value) if isinstance(value, int) else value

    def clean(self, value: Any) -> int | None:
        if not (text := super().clean(value).lower()):
            return None
        found = _SIZE.fullmatch(text)
        if found is None or found[2] not in _BY_SPELLING:
            raise forms.ValidationError("Write a size with its unit, like 500 MB or 1.5 GB.")
        size = int(Decimal(found[1].replace(",", "")) * _BY_SPELLING[found[2]])
        if size > LARGEST_QUOTA:
            raise forms.ValidationError(f"Give at most {spelled(LARGEST_QUOTA)}.")
        return size


def spelled(size: int) -> str:
    """In the largest unit that gives the same size back, so that saving a form does not change it."""
    for unit, each in _BYTES.items():
        number = round(Decimal(size) / each, 2)
        if number >= 1 and int(number * each) == size:
            return f"{number.normalize():,f} {unit}"
    return "0 bytes"
