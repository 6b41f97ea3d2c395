"""Parsing in slices against parsing in one call, with slices of a few items."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, ValidationError

from service.core.base import Request
from service.core.errors import Refusal
from service.http import large_json
from service.http.large_json import dump_in_slices, parse_in_slices


class Item(Request):
    name: str = ""
    inner: dict[str, list[dict[str, int]]] = Field(default={})


class Body(Request):
    before: list[Item] = Field(default=[])
    items: list[Item] = Field(max_length=40)
    after: str = ""


@pytest.fixture(autouse=True, scope="module")
def small_slices():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_json, "SLICE_BYTES", 200)
        yield


def outcome(parse, text):
    try:
        body = parse(text)
    except ValidationError as error:
        return error.errors()
    return body, body.model_fields_set


def assert_same_outcome(text):
    sliced = outcome(lambda text: parse_in_slices(Body, text), text)
    assert sliced == outcome(Body.model_validate_json, text)


AWKWARD = st.lists(st.sampled_from(['"items":[', "},{", *'\\"[]{},é\n']), max_size=4).map("".join)
INNER = st.sampled_from([{}, {"items": [{"a": 1}, {"b": 2}]}])
ITEM = st.fixed_dictionaries({}, optional={"name": AWKWARD, "inner": INNER})
BODIES = st.fixed_dictionaries(
    {"items": st.lists(ITEM, min_size=10, max_size=45)},
    optional={"before": st.lists(ITEM, max_size=2), "after": AWKWARD},
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(BODIES, st.sampled_from([None, 1]), st.booleans(), st.data())
def test_any_body_and_any_damage_to_it_give_the_same_outcome(body, indent, sort_keys, data):
    text = json.dumps(body, indent=indent, sort_keys=sort_keys, ensure_ascii=False).encode()
    assert_same_outcome(text)
    place = data.draw(st.integers(0, len(text) - 1))
    damage = data.draw(st.sampled_from([b"", b",", b"]", b"}", b'"', b"\\", b"7"]))
    assert_same_outcome(text[:place] + damage + text[place + 1 :])


MANY = ", ".join(f'{{"name": "item {n}"}}' for n in range(30))


@pytest.mark.parametrize(
    "text",
    [
        f'{{"items": [{MANY},]}}',
        f'{{"items": [{MANY}, {MANY}]}}',
        f'{{"items": [{MANY}], "items": [{{}}]}}',
        f'{{"items": [{{}}], "items": [{MANY}]}}',
        f'{{"items": [{{}}], "before": [{MANY}]}}',
        f'{{"items": [{MANY}, {{"name": 1}}, {{}}]}}',
        f'{{"items": [{MANY},\f{{}}]}}',
        f'{{"items": [{{"name": "{"long" * 99}"}}, {MANY}]}}',
    ],
    ids=range(8),
)
def test_corner_cases_give_the_same_outcome(text):
    assert_same_outcome(text.encode())


@pytest.mark.parametrize("count", [0, 1, 1000, 2001])
def test_a_list_written_in_slices_reads_back_whole(count):
    items = [{"n": [n]} for n in range(count)]
    assert json.loads(dump_in_slices("items", items)) == {"items": items}


def test_no_call_to_the_parser_sees_more_than_a_slice(monkeypatch):
    sizes, whole = [], Body.model_validate_json
    monkeypatch.setattr(Body, "model_validate_json", lambda t: sizes.append(len(t)) or whole(t))
    text = f'{{"after": "[", "before": [{{}}, {{}}], "items": [{MANY}]}}'.encode()
    assert len(parse_in_slices(Body, text).items) == 30
    assert max(sizes) < 200 < len(text)


@pytest.mark.parametrize(
    "text",
    [
        f'{{"items": [{MANY}, {{"name": 1}}, {{}}]}}',
        f'{{"items": [{MANY}, {{"nome": 1}}]}}',
        f'{{"items": [{MANY}], "after": 1}}',
    ],
    ids=range(3),
)
def test_a_huge_text_is_not_parsed_whole_to_place_its_fault(monkeypatch, text):
    def faults(parse):
        return [(fault["loc"], fault["msg"]) for fault in outcome(parse, text.encode())]

    expected, whole = faults(Body.model_validate_json), Body.model_validate_json
    monkeypatch.setattr(large_json, "WHOLE_BYTES", 300)
    monkeypatch.setattr(Body, "model_validate_json", lambda t: whole(t if len(t) < 300 else b""))
    assert faults(lambda text: parse_in_slices(Body, text)) == expected


def test_a_huge_text_that_is_no_list_of_objects_is_refused_unparsed(monkeypatch):
    monkeypatch.setattr(large_json, "WHOLE_BYTES", 300)
    for text in (f"[{MANY}]", f'{{"items": [[{MANY}]]}}'):
        with pytest.raises(Refusal, match="`items` is a list"):
            parse_in_slices(Body, text.encode())
