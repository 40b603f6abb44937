"""One stored byte about a text's form: whether somebody says it, whether it asks, whether it tells when."""

import re

from apps.text import dates

SPOKEN = 0b01  # It opens like a line of a transcript: "Ada: ...".
TELLS_WHEN = 0b10
# The upper half holds how much of the text is questions, from 0 to `ALL_QUESTIONS`.
QUESTIONS_SHIFT = 4
ALL_QUESTIONS = 15

_SPEAKER = re.compile(r"[^\W\d][\w.'-]{0,30}(?: [\w.'-]{1,30})?(?::\s|：)")
_SENTENCE = re.compile(r"[^.!?。！？؟\n]++(.?)")


def of(text: str) -> int:
    asked = sum(len(sentence[0]) for sentence in _SENTENCE.finditer(text) if sentence[1] in ("?", "？", "؟"))
    questions = -(-ALL_QUESTIONS * asked // max(len(text), 1))  # Rounded up, so that any question shows.
    spoken = SPOKEN if _SPEAKER.match(text) else 0
    return questions << QUESTIONS_SHIFT | spoken | (TELLS_WHEN if dates.tells_when(text) else 0)
