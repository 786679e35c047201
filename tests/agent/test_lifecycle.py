"""The pure transitions, on a clock that the test moves."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from cluster.agent import lifecycle
from cluster.agent.events import (
    Assigned,
    Checked,
    Exited,
    Started,
    StartFailed,
    StopAsked,
    Tick,
)
from cluster.agent.life import Life
from cluster.agent.protocol import CheckResult, HealthRule
from cluster.taskspec import Check, Lifecycle, Restart
from tests.agent.harness import assignment, task


class Play:
    def __init__(self, *tasks, **fields):
        self.now = 1000.0
        self.life = lifecycle.begin(assignment(*tasks, **fields), self.now)
        self(Tick())

    def __call__(self, *events, after=0):
        """Returns each active task, with the signal that it is due."""
        self.now += after
        for event in events or [Tick()]:
            self.life = lifecycle.step(self.life, event, self.now)
        return {name: order.signal for name, order in lifecycle.orders(self.life, self.now).items()}

    @property
    def due_in(self):
        return lifecycle.next_due(self.life, self.now) - self.now


def hooked(name, hook, sidecar=False):
    return task(name=name, lifecycle=Lifecycle(hook, sidecar))


def test_hooks_start_and_stop_in_their_order():
    play = Play(
        task(),
        hooked("init", "prestart"),
        hooked("proxy", "prestart", sidecar=True),
        hooked("notify", "poststart"),
        hooked("tidy", "poststop"),
    )
    assert play(Started("init"), Exited("init", 0)) == {"proxy": ""}
    assert play(Started("proxy")) == {"proxy": "", "main": ""}
    assert play(Started("main")) == {"proxy": "", "main": "", "notify": ""}
    assert play(Started("notify"), Exited("main", 0)) == {"proxy": "", "notify": ""}
    assert play(Exited("notify", 0)) == {"proxy": "SIGINT"}
    assert play(Exited("proxy", 130)) == {"tidy": ""}
    assert play(Started("tidy"), Exited("tidy", 0)) == {}
    assert play.life.state == "complete"


def test_a_failed_prestart_task_keeps_the_main_one_from_starting():
    play = Play(hooked("init", "prestart"), task())
    assert play(Started("init"), Exited("init", 2)) == {}
    assert (play.life.state, play.life.tasks["main"].attempt) == ("failed", 0)


def test_the_leader_stops_first_and_its_end_stops_the_rest():
    play = Play(task(leader=True), task(name="logs", driver="docker"))
    assert play(Started("main"), Started("logs"), StopAsked("drain")) == {
        "main": "SIGINT",
        "logs": "",
    }
    assert play(Exited("main", 130)) == {"logs": "SIGTERM"}


def test_a_repeated_stop_does_not_push_back_the_kill():
    play = Play(task(shutdown_delay_s=2, kill_timeout_s=5))
    assert play(Started("main"), StopAsked("first")) == {"main": ""}
    assert play(StopAsked("second"), after=2) == {"main": "SIGINT"}
    assert play.due_in == 5
    assert play(after=5) == {"main": "SIGKILL"}
    assert not play.life.ended
    play(Exited("main", 137))
    assert (play.life.state, play.life.status().message) == ("stopped", "first")


RESTARTS = {
    "a service that exits 0 is restarted": ({"finishes": False}, "fail", 0, 1, [15, 15, None]),
    "a batch task that exits 0 is done": ({}, "fail", 0, 1, [None]),
    "attempts are counted within an interval": ({}, "fail", 1, 100, [15, 15, 15, 15]),
    "delay waits out the interval": ({}, "delay", 1, 1, [15, 15, 67, 15]),
}


@pytest.mark.parametrize(
    ("fields", "mode", "code", "ran_s", "waits"), RESTARTS.values(), ids=RESTARTS
)
def test_restarts(fields, mode, code, ran_s, waits):
    play = Play(task(restart=Restart(attempts=2, interval_s=100, delay_s=15, mode=mode)), **fields)
    for wait in waits:
        play(Started("main"))
        assert play(Exited("main", code), after=ran_s) == {}
        assert (None if play.life.ended else play.due_in) == wait
        play(after=wait or 0)


def test_only_a_start_that_may_succeed_later_is_retried():
    play = Play(task(restart=Restart(attempts=5)))
    play(StartFailed("main", "The registry is away", retry=True))
    assert play(after=15) == {"main": ""}
    play(StartFailed("main", "No such command", retry=False))
    assert (play.life.state, play.life.status().failed_to_start) == ("failed", True)


def test_health_needs_an_unbroken_time_and_is_judged_again_for_a_new_version():
    def checked(passing):
        return Checked(0, CheckResult("up", "", passing, ""))

    rule = HealthRule(checks=True, min_healthy_s=10, deadline_s=60)
    play = Play(task(), finishes=False, health=rule, checks=(Check("up", "tcp"),))
    play(Started("main"), checked(True))
    play(checked(False), checked(True), after=9)
    play(after=9)
    assert (play.life.healthy, play.due_in) == (None, 1)
    play(after=1)
    assert play.life.healthy
    play(checked(False), Assigned(replace(play.life.assignment, version=1)))
    assert (play.life.healthy, play.due_in) == (None, 60)
    play(after=60)
    assert (play.life.healthy, play.life.status().message) == (False, "Not healthy within 60 s")


LIFECYCLES = st.none() | st.builds(
    Lifecycle, st.sampled_from(["prestart", "poststart", "poststop"]), st.booleans()
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(LIFECYCLES, st.booleans()), max_size=4), st.booleans(), st.data())
def test_any_history_ends_after_a_stop_and_never_before_the_last_exit(others, finishes, data):
    restart = Restart(attempts=1, delay_s=1, mode=data.draw(st.sampled_from(["fail", "delay"])))
    tasks = [task(restart=restart)] + [
        task(name=f"t{n}", lifecycle=hook, leader=leader, restart=restart)
        for n, (hook, leader) in enumerate(others)
    ]
    play, alive = Play(*tasks, finishes=finishes), set()

    def move(name):
        if name in alive:
            alive.remove(name)
            return Exited(name, data.draw(st.sampled_from([0, 1, None])))
        if data.draw(st.booleans()):
            alive.add(name)
            return Started(name)
        return StartFailed(name, "no", retry=True)

    for _ in range(data.draw(st.integers(0, 12))):
        if active := play(after=data.draw(st.integers(0, 2))):
            before = play.life
            play(move(data.draw(st.sampled_from(sorted(active)))))
            assert play.life.sequence > before.sequence
        assert alive <= play().keys()
        play.life = msgspec.json.decode(msgspec.json.encode(play.life), type=Life)
    play(StopAsked("stop"))
    for _ in range(4 * len(tasks)):
        for name, signal in play(after=10).items():
            hook = play.life.spec(name).lifecycle
            if signal or (hook and hook.hook == "poststop"):
                play(move(name))
    assert play.life.state.ended
    assert not alive
