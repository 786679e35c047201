import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from accounts import sockets
from accounts.actors import SYSTEM
from accounts.models import Token
from accounts.tasks import forget_expired
from accounts.tokens import actor_for, issue_join_token, revoke
from cluster.agent.protocol import Hello, Refused, SpecChanged, Welcome, encode
from cluster.models import Node
from cluster.nodespec.spec import NodeSpec
from scheduling import actions
from scheduling.gateway import consumer
from tests.gateway.support import Executor, node
from tests.support.accounts import token_for
from tests.support.processes import wait_for


def test_a_join_token_is_only_exchanged_for_the_nodes_own(url, join_token):
    joining = Executor(url, join_token, node("n1"))
    welcome = joining.expect(Welcome)
    assert actor_for(welcome.token).name == "n1"
    assert welcome.cluster == actions.position().epoch
    with pytest.raises(ConnectionClosed):
        joining.receive()


def test_a_join_cannot_take_over_a_name(url, join_token, ready):
    first = ready("n1")
    refusal = Executor(url, join_token, node("n1"), instance="other").expect(Refused)
    assert refusal.reason.startswith('another machine has joined as "n1"')
    assert not refusal.retry
    assert actor_for(first.token)


def test_of_many_that_join_at_once_each_name_goes_to_one(url, join_token):
    asking = [Executor(url, join_token, node(f"n{i // 2}"), instance=str(i)) for i in range(16)]
    tokens = [answer.token for each in asking if isinstance(answer := each.receive(), Welcome)]
    assert sorted(actor_for(token).name for token in tokens) == [f"n{i}" for i in range(8)]


def test_a_machine_that_lost_its_token_may_join_again(url, join_token):
    lost, kept = (Executor(url, join_token, node()).expect(Welcome).token for _ in range(2))
    assert actor_for(lost) is None
    Executor(url, kept, node()).welcomed()


def test_a_revoked_node_needs_a_newer_join_token(url, join_token, client_as):
    admin, revoked = client_as("admin"), Executor(url, join_token, node()).expect(Welcome).token
    [listed] = admin.get("/api/tokens?kind=node").json()
    assert admin.delete(f"/api/tokens/{listed['id']}").status_code == 204
    forget_expired()
    assert (actor_for(revoked), admin.get("/api/tokens?kind=node").json()) == (None, [])

    assert "was revoked" in Executor(url, join_token, node()).expect(Refused).reason
    newer = issue_join_token(SYSTEM, "newer").secret
    Executor(url, Executor(url, newer, node()).expect(Welcome).token, node()).welcomed()


def test_what_is_stored_of_an_instance_cannot_be_joined_with(url, join_token, ready):
    ready("n1")
    Executor(url, join_token, node("n1"), instance=Node.objects.get().instance).expect(Refused)


def test_a_token_speaks_for_its_own_node_only(url, ready):
    first = ready("n1")
    refusal = Executor(url, first.token, node("n2")).expect(Refused)
    assert refusal.reason == 'this token speaks for node "n1", not for "n2"'
    first.send(SpecChanged(node("n2")))
    first.expect(Refused)
    assert [row.name for row in Node.objects.all()] == ["n1"]


@pytest.mark.parametrize("role", ["admin", None])
def test_only_agents_may_open_the_socket(url, role):
    with pytest.raises(InvalidStatus, match="403"):
        Executor(url, token_for(role) if role else "nonsense", node())


BAD_GREETINGS = {
    "another protocol": (node(), {"protocol": 0}, "speaks protocol 0"),
    "no instance": (node(), {"instance": ""}, "no instance id"),
    "a simulated executor": (node(), {"executor": "simulated"}, "no real executor"),
    "an empty name": (NodeSpec(""), {}, "a node's name is"),
    "a long name": (NodeSpec("n" * 256), {}, "a node's name is"),
    "a name with a control character": (NodeSpec("a\0b"), {}, "a node's name is"),
}


@pytest.mark.parametrize(("spec", "hello", "words"), BAD_GREETINGS.values(), ids=BAD_GREETINGS)
def test_a_bad_greeting_is_refused_with_its_cause(url, join_token, spec, hello, words):
    assert words in Executor(url, join_token, spec, **hello).expect(Refused).reason
    assert not Node.objects.exists()


@pytest.mark.parametrize(
    "frame",
    [b"\xff", "{", '{"type": "report"}', encode(Hello(node(), "n1", 1))],
    ids=["not text", "not JSON", "a field is missing", "a second greeting"],
)
def test_a_bad_frame_closes_only_its_own_socket(ready, frame):
    careless, other = ready("n1"), ready("n2")
    careless.socket.send(frame)
    careless.expect(Refused)
    assert other.report(1) == []


def test_a_sandbox_refuses_real_agents(url, join_token, settings):
    settings.SANDBOX = True
    assert "sandbox" in Executor(url, join_token, node()).expect(Refused).reason


def test_past_the_limit_an_agent_is_told_to_try_again(url, join_token, ready, monkeypatch):
    held = ready("n1")
    monkeypatch.setattr(consumer, "MAX_SOCKETS", 1)
    assert Executor(url, join_token, node("n2")).expect(Refused).retry
    assert held.report(1) == []


def test_a_second_connection_replaces_the_first(url, ready):
    first = ready()
    second = Executor(url, first.token, node())
    second.welcomed()
    assert first.expect(Refused).reason == "another agent has connected as this node"
    assert second.report(1) == []


def test_revoking_a_token_closes_its_socket(ready, monkeypatch):
    monkeypatch.setattr(sockets, "RECHECK_SECONDS", 0.05)
    revoked, other = ready("n1"), ready("n2")
    revoke(SYSTEM, Token.objects.filter(name="n1"))
    with pytest.raises(ConnectionClosed, match="4401"):
        revoked.receive()
    assert other.report(1) == []


def test_a_changed_description_is_stored(ready):
    executor = ready()
    executor.send(SpecChanged(node(body='meta { rack = "r9" }')))
    wait_for(lambda: Node.objects.get().spec.meta == {"rack": "r9"})
    assert executor.report(1) == []
