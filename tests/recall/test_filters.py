import operator
from datetime import UTC, datetime, timedelta, timezone
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.recall.filters import FilterError, parse
from tests.recall.entries import entry

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
RUN = UUID(int=0xABC)


def matches(raw, **fields):
    return parse(raw, max_conditions=100).matches(entry(**fields))


@pytest.mark.parametrize(
    ("condition", "value", "expected"),
    [
        (1, 1.0, True),
        (1, True, False),
        (1, "1", False),
        ([1], [True], False),
        ({"a": 1}, {"a": 1.0}, True),
        (None, None, True),
        ({"$exists": True}, None, True),
        ({"$gt": 9}, 10, True),
        ({"$gt": 9}, "10", False),
        ({"$gt": 0}, True, False),
        ({"$gt": 2**53}, 2**53 + 1, True),
        ({"$gte": 1, "$lt": 3}, 3, False),
        ({"$ne": 1}, "1", True),
        ({"$in": []}, 1, False),
        ({"$in": [0, "a"]}, False, False),
        ({"$contains": "vip"}, ["vip"], True),
        ({"$contains": "vip"}, ["vips"], False),
        ({"$contains": "vip"}, "vips", True),
        ({"$contains": "%"}, "vips", False),
        ("2026-01-01T13:00:00+01:00", "2026-01-01T12:00:00Z", True),
        ({"$lt": "2026-01-01T13:00:00+02:00"}, "2026-01-01T12:00:00Z", False),
        ({"$lt": "2026-01-01T13:00:00Z"}, "1 January", False),
    ],
)
def test_values_compare_by_their_type(condition, value, expected):
    assert matches({"metadata.a.b": condition}, metadata={"a": {"b": value}}) is expected


@pytest.mark.parametrize("field", ["key", "observed_at", "metadata.a", "metadata.text.a"])
def test_a_missing_field_matches_only_ne_and_not_exists(field):
    time = NOON.isoformat()
    passing = [{"$ne": time}, {"$ne": None}, {"$exists": False}]
    failing = [time, None, {"$lt": time}, {"$in": [time, None]}, {"$contains": ""}, {"$exists": True}]
    results = [matches({field: condition}, metadata={"text": "a"}) for condition in passing + failing]
    assert results == [True] * len(passing) + [False] * len(failing)


def test_a_run_matches_in_either_case():
    assert matches({"run": str(RUN).upper()}, run=RUN)
    assert not matches({"run": str(RUN)})


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ([], "filter: must be an object"),
        ({"content": "a"}, "filter.content: unknown field"),
        ({"metadata": {}}, "filter.metadata: unknown field"),
        ({"metadata.a..b": 1}, "filter.metadata.a..b: unknown field"),
        ({"$nor": []}, "filter.$nor: unknown operator"),
        ({"$or": [{}, {"key": {"$like": "a"}}]}, "filter.$or[1].key.$like: unknown operator"),
        ({"key": {"$eq": "a", "b": 1}}, "filter.key.b: unknown operator"),
        ({"category": {"in": ["a"]}}, "filter.category.in: unknown operator"),
        ({"$and": {}}, "filter.$and: must be a list"),
        ({"$or": []}, "filter.$or: must be a list"),
        ({"$not": [{}]}, "filter.$not: must be an object"),
        ({"key": {"$in": "a"}}, "filter.key.$in: must be a list"),
        ({"key": {"$exists": 1}}, "filter.key.$exists: must be true or false"),
        ({"metadata.a": {"$gt": None}}, "filter.metadata.a.$gt: only numbers, times and text"),
        ({"metadata.a": float("nan")}, "filter.metadata.a: must be a finite number"),
        ({"created_at": {"$gt": "2026-01-01T00:00:00"}}, "filter.created_at.$gt: must be an RFC 3339 time"),
        ({"observed_at": {"$in": ["2026-13-01T00:00:00Z"]}}, "filter.observed_at.$in[0]: must be an RFC"),
        ({"run": "latest"}, "filter.run: must be a run's id"),
    ],
)
def test_a_bad_filter_is_refused_with_the_place_and_the_cause(raw, message):
    with pytest.raises(FilterError) as refusal:
        parse(raw, max_conditions=100)
    assert str(refusal.value).startswith(message)


def test_conditions_and_depth_are_limited():
    raw = {"$or": [{"key": {"$gt": "a", "$lt": "c"}}, {"$not": {"agent": "b"}}]}
    assert parse(raw, max_conditions=3).matches(entry())
    with pytest.raises(FilterError, match="more than 2 conditions"):
        parse(raw, max_conditions=2)
    for _ in range(2000):
        raw = {"$not": raw}
    with pytest.raises(FilterError, match="nested"):
        parse(raw, max_conditions=3)


# The naive reference: each value gets its type's name, and only values of one type are compared.

TIMES = {
    time.astimezone(timezone(timedelta(hours=offset))).isoformat(): time
    for time in (NOON, NOON + timedelta(hours=1))
    for offset in (0, 5)
}
ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def typed(value):
    if isinstance(value, list):
        return "list", [typed(item) for item in value]
    return {int: "float"}.get(type(value), type(value).__name__), value


def naive_test(value, sign, operand):
    if sign == "$in":
        return any(naive_test(value, "$eq", one) for one in operand)
    if sign == "$ne":
        return not naive_test(value, "$eq", operand)
    if sign == "$contains":
        if isinstance(value, list):
            return typed(operand) in typed(value)[1]
        return isinstance(value, str) and isinstance(operand, str) and operand in value
    if isinstance(operand, str) and operand in TIMES:
        operand, value = TIMES[operand], TIMES.get(value, value) if isinstance(value, str) else value
    (kind, left), (other_kind, right) = typed(value), typed(operand)
    return kind == other_kind and ORDERINGS.get(sign, operator.eq)(left, right)


def naive(raw, flat):
    results = []
    for name, condition in raw.items():
        if name == "$not":
            results.append(not naive(condition, flat))
        elif name in ("$and", "$or"):
            results.append({"$and": all, "$or": any}[name](naive(part, flat) for part in condition))
        else:
            for sign, operand in (condition if isinstance(condition, dict) else {"$eq": condition}).items():
                if sign == "$exists":
                    results.append((name in flat) == operand)
                else:
                    results.append(naive_test(flat[name], sign, operand) if name in flat else sign == "$ne")
    return all(results)


words, times = st.sampled_from(["", "a", "ab", "b", "1"]), st.sampled_from(list(TIMES))
ordered = words | times | st.sampled_from([0, 1, 1.0, 1.5, 10])
scalars = ordered | st.booleans() | st.none()
values = scalars | st.lists(scalars, max_size=2)


def conditions(operands, bounds):
    signs = dict.fromkeys(["$eq", "$ne", "$contains"], operands) | dict.fromkeys(ORDERINGS, bounds)
    signs |= {"$in": st.lists(operands, max_size=3), "$exists": st.booleans()}
    pairs = st.one_of(st.tuples(st.just(sign), operand) for sign, operand in signs.items())
    return operands | st.lists(pairs, min_size=1, max_size=2).map(dict)


any_filter = st.recursive(
    st.dictionaries(st.sampled_from(["metadata.x", "metadata.y.z"]), conditions(values, ordered), max_size=2)
    | st.fixed_dictionaries({"key": conditions(words | st.none(), words)})
    | st.fixed_dictionaries({"observed_at": conditions(times, times)}),
    lambda inner: (
        st.fixed_dictionaries({"$not": inner})
        | st.dictionaries(st.sampled_from(["$and", "$or"]), st.lists(inner, min_size=1, max_size=3))
    ),
    max_leaves=5,
)
any_fields = st.fixed_dictionaries(
    {},
    optional={
        "metadata.x": values,
        "metadata.y.z": values,
        "key": words,
        "observed_at": times.map(TIMES.get),
    },
)


@settings(deadline=None, max_examples=300)
@given(any_filter, st.lists(any_fields, min_size=3, max_size=3))
def test_any_filter_agrees_with_the_naive_reference(raw, rows):
    for flat in rows:
        metadata = {"x": flat["metadata.x"]} if "metadata.x" in flat else {}
        metadata["y"] = {"z": flat["metadata.y.z"]} if "metadata.y.z" in flat else "z"
        fields = {"metadata": metadata, "key": flat.get("key"), "observed_at": flat.get("observed_at")}
        assert matches(raw, **fields) == naive(raw, flat)
