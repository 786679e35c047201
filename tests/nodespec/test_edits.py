import msgspec
import pytest
from msgspec.structs import replace

from cluster.nodespec import DeviceGroup, NodeEdits, NodeForm, edited, edits_from, masked, node_form
from cluster.problems import InvalidInput
from cluster.resources.declaration import Declaration, ResourceType
from cluster.resources.sets import set_of
from tests.nodespec.machines import MACHINE


def with_tokens(*tokens):
    return replace(MACHINE, resources=MACHINE.resources | {"token": set_of(tokens, secret=True)})


def scalar(amount):
    return Declaration(ResourceType.SCALAR, amount=amount)


def test_saving_a_form_unchanged_is_no_edit():
    detected = with_tokens("b", "a")
    current = edited(detected, NodeEdits(), previous=with_tokens("a"))
    assert edits_from(node_form(current), detected, current) == NodeEdits()


def test_edits_outlive_a_restart_and_the_rest_follows_the_agent():
    form = NodeForm(node_class="ml", meta={"rack": "r1"}, resources={"disks": scalar(4)})
    stored = msgspec.json.encode(edits_from(form, MACHINE, MACHINE))
    restarted = replace(MACHINE, meta={"os": "new"}, devices=MACHINE.devices[:1])
    spec = edited(restarted, msgspec.json.decode(stored, type=NodeEdits))
    assert (spec.node_class, spec.meta) == ("ml", {"os": "new", "rack": "r1"})
    assert spec.resources["disks"].amount == 4000
    assert spec.resources["cpu"] == MACHINE.resources["cpu"]
    assert len(spec.devices) == 1


def test_a_second_edit_keeps_the_first():
    first = edited(
        MACHINE, edits_from(NodeForm(resources={"memory": scalar("16Gi")}), MACHINE, MACHINE)
    )
    edits = edits_from(NodeForm(pool="batch"), MACHINE, first)
    assert (edits.pool, list(edits.resources), edits.attributes) == ("batch", ["memory"], {})
    assert edited(MACHINE, edits).attributes["memory.totalbytes"] == str(16 * 1024**3)


def test_a_member_keeps_its_id_when_the_agent_lists_them_in_another_order():
    before = with_tokens("a", "b")
    after = edited(with_tokens("c", "b", "a"), NodeEdits(), before)
    assert after.resources["token"].members == {1: "a", 2: "b", 3: "c"}


def test_a_saved_mask_keeps_its_value():
    current = with_tokens("first-secret", "second-secret")
    shown = node_form(current).resources["token"]
    form = NodeForm(resources={"token": replace(shown, items=(shown.items[1], "third-secret"))})
    spec = edited(current, edits_from(form, current, current), current)
    assert spec.resources["token"].members == {2: "second-secret", 3: "third-secret"}
    for public in (masked(spec), node_form(spec)):
        assert b"-secret" not in msgspec.json.encode(public)
    assert masked(spec).resources["token"].retired == {}


def test_a_card_that_fails_takes_no_work_even_if_it_was_edited():
    cards = DeviceGroup("nvidia/gpu/L4", ids=("GPU-0", "GPU-1"), memory="20 GiB")
    edits = edits_from(NodeForm(devices=(cards,)), MACHINE, MACHINE)
    failed = replace(
        MACHINE, devices=(replace(MACHINE.devices[0], healthy=False), MACHINE.devices[1])
    )
    assert [(d.memory_mib, d.healthy) for d in edited(failed, edits).devices] == [
        (20480, False),
        (20480, True),
    ]


def test_cards_come_back_when_the_gpu_resource_goes():
    own = edited(MACHINE, edits_from(NodeForm(resources={"gpu": scalar(2)}), MACHINE, MACHINE))
    assert own.devices == ()
    assert (
        edited(MACHINE, edits_from(NodeForm(resources={}), MACHINE, own)).devices == MACHINE.devices
    )


def test_mesos_strings_can_be_pasted():
    form = NodeForm(mesos_resources="cpus:16;mem:2048;ports:[1000-2000]", mesos_attributes="lib:x")
    spec = edited(MACHINE, edits_from(form, MACHINE, MACHINE))
    assert (spec.resources["cpu"].amount, spec.resources["memory"].amount) == (48000, 2048)
    assert spec.resources["ports"].values.size == 1001
    assert spec.meta == {"lib": "x"}


@pytest.mark.parametrize(
    ("form", "words"),
    [
        (NodeForm(pool=""), "needs a name"),
        (NodeForm(resources={"cores": scalar(4)}), 'its type is "range"'),
        (NodeForm(resources={"a b": scalar(4)}), "cannot name a resource"),
        (NodeForm(devices=(DeviceGroup("gpu"),)), "vendor/type/model"),
    ],
)
def test_bad_forms(form, words):
    with pytest.raises(InvalidInput, match=words):
        edits_from(form, MACHINE, MACHINE)
