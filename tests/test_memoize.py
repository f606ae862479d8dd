from bot.plumbing.memoize import by_content


def test_a_result_is_shared_by_equal_content_and_not_by_what_python_only_calls_equal():
    calls = []
    shown = by_content(lambda body: calls.append(body) or repr(body))
    bodies = [{"a": 1}, {"a": True}, {"a": 1.0}, {"a": "x" * 30_000}]
    assert [shown(dict(body)) for body in bodies * 2] == [repr(body) for body in bodies * 2]
    assert len(calls) == len(bodies)
