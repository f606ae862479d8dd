"""The cache in Redis."""

from concurrent.futures import ThreadPoolExecutor

from bot.gitlab.model import Address
from bot.plumbing.cache import Cache
from bot.service.store import RedisStore
from bot.service.work_queue import WorkQueue

ENTRY = 10_000 * b"x"


def test_the_least_recently_used_entries_go_and_the_queue_stays(redis_server):
    WorkQueue(redis_server.client).add(Address(7, 3))
    store = RedisStore(redis_server.client, 7, room=35_000)
    for name in "aabc":
        store.put(name, ENTRY)
    store.get("a")
    store.put("d", ENTRY)
    store.put("too large", 4 * ENTRY)

    assert [name for name in ("a", "b", "c", "d", "too large") if store.get(name)] == ["a", "c", "d"]
    assert WorkQueue(redis_server.client).take() == [Address(7, 3)]


def test_a_project_cannot_read_the_entries_of_another(redis_server):
    mine, theirs = (RedisStore(redis_server.client, project, room=35_000) for project in (7, 8))
    mine.put("a", ENTRY)

    assert (mine.get("a"), theirs.get("a")) == (ENTRY, None)


def test_a_full_redis_is_a_miss_and_no_error(redis_server):
    store = RedisStore(redis_server.client, 7, room=35_000)
    redis_server.client.config_set("maxmemory", 1)
    store.put("a", ENTRY)

    assert store.get("a") is None


def test_what_is_asked_for_at_the_same_moment_is_made_once(redis_server):
    made = []

    def ask(_):
        return Cache(RedisStore(redis_server.client, 7, room=35_000)).remember(
            "a", lambda: made.append(1) or 5
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(8))) == 8 * [5]
    assert made == [1]
