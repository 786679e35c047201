"""Users, machines and browsers at work on one installation, and the verdict on what it did."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from random import Random

from tests.api.replica import Replica
from tests.faults import fleet
from tests.faults.browsers import Browser
from tests.faults.history import Database, History
from tests.faults.machines import Machines
from tests.faults.users import User
from tests.support.processes import wait_for

USERS, BROWSERS = 4, 3
LONGEST_THOUGHT_S = 0.3
SETTLE_S = 180


@contextmanager
def traffic_on(server, urls, folder, seed):
    with ExitStack() as running:
        yield Traffic(running, server, urls, folder, seed)


class Traffic:
    def __init__(self, running, server, urls, folder, seed):
        self.server, self.database = server, Database(server)
        self.database.start_recording()
        fleet.equip(server)

        def client():
            return running.enter_context(server.client(server.token))

        self.machines = Machines(Random(f"{seed} machines"))
        running.enter_context(self.machines.joined(urls, server.join_token(), folder))
        wait_for(lambda: self.get("nodes", pool=fleet.POOL)["total"] == len(fleet.NODES))
        self.users = [User(f"u{n}", Random(f"{seed} {n}"), client(), urls) for n in range(USERS)]
        self.browsers = [Browser(Random(n), client(), urls) for n in range(BROWSERS)]
        for user in self.users:
            user.prepare()
        self._threads = running.enter_context(ThreadPoolExecutor(USERS + BROWSERS))
        closed = threading.Event()
        running.callback(closed.set)
        self._following = [self._threads.submit(each.follow, closed) for each in self.browsers]
        self._acting = []

    def get(self, path, **query):
        return self.server.http.get(f"/api/{path}", params=query).raise_for_status().json()

    @contextmanager
    def acting(self):
        """Users act until the block ends, and then see their last requests through."""
        done = threading.Event()

        def act(user):
            while not done.wait(user.random.uniform(0, LONGEST_THOUGHT_S)):
                user.act()

        self._acting = [self._threads.submit(act, user) for user in self.users]
        try:
            yield
        finally:
            done.set()
        for acting in self._acting:
            acting.result()

    def count(self, *names):
        for thread in (*self._acting, *self._following):
            if thread.done():
                thread.result()
        return sum(user.counts[name] for user in self.users for name in names)

    def await_more(self, number, *names):
        """Wait for the users to count that many more of these, which are answers by default."""
        names = names or ("submit", "scale", "stop", "dispatch")
        target = self.count(*names) + number
        wait_for(lambda: self.count(*names) >= target, SETTLE_S, lambda: self.server.log)

    def check(self):
        """Check all that happened, once the users are done. Returns how much that was."""
        self._settle(self._unsettled)
        violations = list(self._unlike_what_was_acknowledged())
        for user in self.users:
            for name, service in user.services.items():
                if not service.stopped:
                    user.stop(name, service)
        self._settle(self._unsettled, self._unfinished)

        tickets = Counter(ticket for user in self.users for ticket in user.children)
        violations += (
            f"the dispatch {ticket} ran {runs} times"
            for ticket in tickets | self.machines.completions
            if (runs := self.machines.completions[ticket]) != tickets[ticket]
        )
        history = History(self.database)
        violations += history.violations + self.machines.violations
        violations += (words for user in self.users for words in user.violations)
        assert violations == []
        assert history.full & self.machines.tally.full, "nothing was ever scarce"
        counted = [history, *self.users, *self.browsers]
        return sum((each.counts for each in counted), Counter())

    def _settle(self, *searches):
        def left():
            self.count()
            return next((words for search in searches for words in search()), None)

        wait_for(lambda: not left(), SETTLE_S, lambda: f"{left()}\n{self.server.log}")

    def _unsettled(self):
        """Whatever is still on its way, or waits though there is room for it."""
        whole = self.get("map")
        if self.get("evaluations", status="pending")["total"]:
            yield "evaluations are pending"
        live = self.get("allocations", live=True)["items"]
        if {(each["phase"], each["status"]) for each in live} - {("wanted", "running")}:
            yield f"allocations are starting or stopping: {live}"
        if {each["id"] for each in live} != self.machines.running():
            yield f"the machines run {self.machines.running()}, and not {live}"
        if any(
            browser.replica is None or browser.replica != Replica(whole)
            for browser in self.browsers
        ):
            yield f"browsers have {[each.replica for each in self.browsers]}, and not {whole}"
        for user in self.users:
            for name, service in user.services.items():
                if not service.stopped and self._would_change(name, service.count):
                    yield f"{name} has a step to take, and has not been woken for it"
        if self.get("map")["revision"] != whole["revision"]:
            yield "commits are still being made"

    def _would_change(self, name, count):
        body = {"group": "main", "count": count, "dry_run": True}
        plan = self.server.http.post(f"/api/jobs/{name}/-/scale", json=body).json()["plan"]
        return any(plan.get(step) for step in ("placed", "updated", "stopped"))

    def _unfinished(self):
        unfinished = ("pending", "waiting", "running", "stopping", "failed")
        if jobs := self.get("jobs", status=unfinished)["items"]:
            yield f"jobs have not finished: {jobs}"
        for table in ("scheduling_holding", "scheduling_succession"):
            if rows := self.database.rows(f"SELECT * FROM {table}"):
                yield f"{table} still has {rows}"

    def _unlike_what_was_acknowledged(self):
        audited = "SELECT target FROM accounts_auditentry WHERE action = 'job.submit'"
        submits = Counter(target.rpartition("/")[2] for (target,) in self.database.rows(audited))
        for user in self.users:
            for name, told in user.services.items():
                if told.submits:
                    job = self.get(f"jobs/{name}")
                    found = job["version"], job["groups"][0]["count"], job["stopped"], submits[name]
                    if found != (told.version, told.count, told.stopped, told.submits):
                        yield f"{name} is {found}, but its user was told {told}"
        told = {child for user in self.users for child in user.children.values()}
        stored = self.database.rows("SELECT name FROM scheduling_job WHERE parent <> ''")
        if differing := told ^ {name for (name,) in stored}:
            yield f"children were stored but not acknowledged, or the reverse: {differing}"
