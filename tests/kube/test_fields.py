import pytest
from hypothesis import given, strategies

from bot.kube import fields
from bot.kube.fields import MISSING


@given(strategies.lists(strategies.text() | strategies.integers(0, 99)).map(tuple))
def test_any_path_can_be_spelled_and_read_back(path):
    assert fields.parse(fields.spell(path)) == path


@pytest.mark.parametrize("text", ["a..b", "a[", "a[x]", 'a["b]', "a."])
def test_a_bad_path_is_refused(text):
    with pytest.raises(ValueError, match="not a field path"):
        fields.parse(text)


def test_a_path_goes_on_into_base64_and_yaml():
    body = {"data": {"v.yaml": "YTogW3tiOiB0cnVlfV0="}}
    assert fields.get(body, fields.parse('data["v.yaml"].a[0].b')) is True
    assert fields.get(body, fields.parse('data["v.yaml"].a[1]')) is MISSING


def test_an_inserted_item_is_one_difference():
    old = [{"name": "a"}, {"name": "c", "port": 1}]
    new = [{"name": "a"}, {"name": "b"}, {"name": "c", "port": 2}]
    assert list(fields.differences(old, new)) == [((1,), MISSING, {"name": "b"}), ((2, "port"), 1, 2)]
