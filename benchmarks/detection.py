"""Precision, recall and speed of the detectors.

    python -m benchmarks.detection synth_dataset_v2.json

The data is from microsoft/presidio-research (MIT), with identities from Fake Name Generator
(CC BY-SA 3.0 US), and is not part of this project. A finding is right if it overlaps a span of its type.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

from apps.text.detectors import Finding, detect

LABEL_OF = {
    "EMAIL_ADDRESS": "email",
    "PHONE_NUMBER": "phone",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "national_id",
    "IP_ADDRESS": "ip",
}
# Prose, then what makes each pattern work hardest.
REPEATED = (
    "We walked to the lake, and she told me about her new job. ",
    *(
        "1",
        "1 ",
        "12-",
        "a@",
        "a.b@c.",
        "ab12 ",
        "DE12 ",
        "ab:",
        "sk-",
        "eyJ",
        "password=",
        "call 123 4567, ",
    ),
    *("4111 ", "+1 ", "://a:", "-----BEGIN PRIVATE KEY-----"),
)


def _overlapping(these: list[Finding], those: list[Finding]) -> int:
    return sum(any(this.start < that.end and that.start < this.end for that in those) for this in these)


def accuracy(sentences: list[dict[str, Any]]) -> None:
    detected = [detect(sentence["full_text"]) for sentence in sentences]
    print(f"{'label':12} labelled  found  precision  recall  exact span")
    for kind, label in LABEL_OF.items():
        labelled = found = right = recalled = exact = 0
        for sentence, findings in zip(sentences, detected, strict=True):
            ours = [finding for finding in findings if finding.label == label]
            theirs = [
                Finding(label, span["start_position"], span["end_position"])
                for span in sentence["spans"]
                if span["entity_type"] == kind
            ]
            labelled += len(theirs)
            found += len(ours)
            right += _overlapping(ours, theirs)
            recalled += _overlapping(theirs, ours)
            exact += len(set(ours) & set(theirs))
        shares = f"{right / max(found, 1):10.2f} {recalled / labelled:7.2f} {exact / labelled:11.2f}"
        print(f"{label:12} {labelled:8} {found:6} {shares}")


def _milliseconds(text: str) -> float:
    times = []
    for _ in range(3):
        started = time.thread_time()
        detect(text)
        times.append(time.thread_time() - started)
    return 1000 * min(times)


def speed() -> None:
    print(f"\n{'ms for text that repeats':32}   200 B   16 KiB   64 KiB")
    for piece in REPEATED:
        times = (_milliseconds((piece * size)[:size]) for size in (200, 16 * 1024, 64 * 1024))
        print(f"{piece[:28]!r:32}", *(f"{one:8.2f}" for one in times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a file in the format of synth_dataset_v2.json")
    accuracy(json.loads(parser.parse_args().data.read_text(encoding="utf-8")))
    speed()
