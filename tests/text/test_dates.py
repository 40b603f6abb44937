from datetime import date

import pytest

from apps.text import dates


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("on 3rd of March, 2024", [("2024-03-03", "2024-03-04")]),
        ("on Sept. 30, 2024", [("2024-09-30", "2024-10-01")]),
        ("in December 2024", [("2024-12-01", "2025-01-01")]),
        ("2024-02", [("2024-02-01", "2024-03-01")]),
        ("during 2023", [("2023-01-01", "2024-01-01")]),
        ("in May", [("2024-05-01", "2024-06-01"), ("2025-05-01", "2025-06-01")]),
        ("February 29", [("2024-02-29", "2024-03-01")]),
        ("May I ask April about order ORD-2024?", []),
    ],
)
def test_a_date_means_the_period_that_it_names(text, periods):
    named = [period for one in dates.named_in(text) for period in one.periods(range(2024, 2026))]
    assert [(start.date(), end.date()) for start, end in named] == [
        tuple(map(date.fromisoformat, period)) for period in periods
    ]


def test_asking_when_and_telling_when_are_recognised():
    assert dates.asks_when("When did she move?")
    assert not dates.asks_when("What does she do when it rains?")
    assert dates.tells_when("I moved two years ago")
    assert not dates.tells_when("I may move")
