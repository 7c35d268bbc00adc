"""Each way to run a store, with the faults that can befall it."""

import sqlite3
from contextlib import closing, suppress

from redis import ReadOnlyError

from tests.support.processes import RedisServer, make_certificate, wait_until
from tests.support.proxy import LossyProxy

_OLD_ROWS = "SELECT key, coalesce(rows.value, vault.value) FROM rows LEFT JOIN vault USING (slot)"


def plant_format_1(script, folder, redis=None):
    """Put a sample where the first release kept it."""
    with closing(sqlite3.connect(":memory:" if redis else folder / "store.sqlite3")) as sql:
        sql.executescript(script)
        if redis:
            for position, entry in sql.execute("SELECT * FROM log"):
                redis.xadd("{recourse}:log", {"entry": entry}, f"0-{position}")
            redis.hset("{recourse}:rows", mapping=dict(sql.execute(_OLD_ROWS)))
            redis.zadd(
                "{recourse}:marks", {mark: 0 for (mark,) in sql.execute("SELECT * FROM marks")}
            )


class Sqlite:
    url, primary, copies, faults = "sqlite", None, 0, ()

    def __init__(self, stack, folder):
        pass


class OneRedis:
    copies, faults = 0, ("kill_redis", "drop_replies", "fill_up")

    def __init__(self, stack, folder):
        self.primary = stack.enter_context(RedisServer(folder / "redis"))
        self.proxy = stack.enter_context(LossyProxy(self.primary.port))
        self.url = self.proxy.url

    def kill_redis(self, traffic):
        self.primary.kill()
        self.primary.start()

    def drop_replies(self, traffic):
        self.proxy.replies_to_drop = 4
        wait_until(lambda: self.proxy.replies_to_drop <= 0)

    def fill_up(self, traffic):
        before = traffic.refusals[503]
        self.primary.client.config_set("maxmemory", 1)
        wait_until(lambda: traffic.refusals[503] > before + 5)
        self.primary.client.config_set("maxmemory", 0)


class _Pair:
    copies = 1

    def __init__(self, stack, folder, **security):
        self.primary, self.standby = (
            stack.enter_context(
                RedisServer(folder / name, "--repl-diskless-sync-delay", 0, **security)
            )
            for name in "ab"
        )
        self.standby.client.replicaof("127.0.0.1", self.primary.port)
        self._wait_for_copy()

    def _wait_for_copy(self):
        wait_until(self._has_copy)

    def _has_copy(self):
        return self.primary.client.pipeline(False).set("probe", 1).wait(1, 200).execute()[1]

    def _bring_back_as_standby(self):
        self.primary, self.standby = self.standby, self.primary
        self.standby.start("--replicaof", "127.0.0.1", self.primary.port)
        self._wait_for_copy()


class StableAddress(_Pair):
    faults = "fail_over", "switch_over"

    def __init__(self, stack, folder):
        super().__init__(stack, folder)
        self.proxy = stack.enter_context(LossyProxy(self.primary.port))
        self.url = self.proxy.url

    def _promote(self):
        self.standby.client.replicaof("NO", "ONE")
        self.proxy.target = self.standby.port

    def fail_over(self, traffic):
        self.primary.kill()
        self._promote()
        self._bring_back_as_standby()

    def switch_over(self, traffic):
        """The old primary stays up, and keeps its connections."""
        self._promote()
        self.primary, self.standby = self.standby, self.primary
        self.standby.client.replicaof("127.0.0.1", self.primary.port)
        self._wait_for_copy()


class SecureSentinel(_Pair):
    faults, sentinel = ("fail_over",), None

    def __init__(self, stack, folder):
        tls = make_certificate(folder)
        super().__init__(stack, folder, tls=tls, password="for-redis")
        self.sentinel = stack.enter_context(
            RedisServer(folder / "s", sentinel_of=self.primary, tls=tls, password="for-sentinel")
        )
        self.url = (
            f"rediss+sentinel://:for-redis@127.0.0.1:{self.sentinel.port}/main"
            f"?sentinel_password=for-sentinel&ssl_ca_certs={tls[0]}"
        )

    def fail_over(self, traffic):
        ask = self.sentinel.client

        def is_ready():
            known = [
                (each["flags"], each["master-link-status"]) for each in ask.sentinel_slaves("main")
            ]
            return known == [("slave", "ok")]

        wait_until(is_ready)
        self._follow_sentinel()
        self.primary.kill()
        wait_until(lambda: ask.sentinel_master("main")["port"] == self.standby.port)
        self._bring_back_as_standby()

    def _follow_sentinel(self):
        """On a busy machine it takes a stall for a death, and fails over by itself."""
        chosen = self.sentinel and self.sentinel.client.sentinel_master("main")["port"]
        if chosen == self.standby.port:
            self.primary, self.standby = self.standby, self.primary

    def _has_copy(self):
        self._follow_sentinel()
        with suppress(ReadOnlyError):
            return super()._has_copy()
