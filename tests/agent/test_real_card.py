"""A real NVIDIA card, compared with nvidia-smi. These are deselected on a machine without one."""

import os
import subprocess

import pytest

from cluster.resources.booking import HeldCard
from tests.agent.harness import kinds, task

# It needs only the driver's own library. Each byte that it holds is written to again and again.
CUDA = """
import ctypes, sys
cuda, count, mib = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), int(sys.argv[1])
cuda.cuInit(0), cuda.cuDeviceGetCount(ctypes.byref(count))
print("cards:", count.value, flush=True)
if mib:
    context, memory, size = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(mib << 20)
    assert not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not cuda.cuCtxSetCurrent(context)
    assert not cuda.cuMemAlloc_v2(ctypes.byref(memory), size)
    print("holding", flush=True)
    while not cuda.cuMemsetD8_v2(memory, 1, size) and not cuda.cuCtxSynchronize():
        pass
"""


@pytest.fixture
def card(agent):
    return agent.spec.devices[0]


def cuda(driver, cards, hold_mib=0, before=()):
    config = {"command": "env", "args": [*before, "/usr/bin/python3", "-c", CUDA, hold_mib]}
    env = {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    return task(driver=driver, config=config, cards=cards, env=env, memory_mib=2000)


def held(card, share_mib=0):
    return (HeldCard(card.id, "gpu", "main", not share_mib, share_mib or card.memory_mib, 0),)


def test_the_fingerprint_agrees_with_nvidia_smi(agent):
    query = [
        "nvidia-smi",
        "--query-gpu=uuid,name,memory.total,driver_version",
        "--format=csv,noheader",
    ]
    assert [
        f"{card.id}, {card.model}, {card.memory_mib} MiB, {card.attributes['driver_version']}"
        for card in agent.spec.devices
        if card.healthy
    ] == subprocess.check_output(query, text=True).splitlines()


def test_cuda_finds_only_a_card_that_is_held(agent, driver, card):
    unasked = ("-u", "CUDA_VISIBLE_DEVICES")
    assert agent.output(cuda(driver, held(card))) == "cards: 1\n"
    assert agent.output(cuda(driver, held(card), before=unasked)) == "cards: 1\n"
    assert agent.output(cuda(driver, ())) == "cards: 0\n"
    assert agent.output(cuda(driver, (), before=unasked)) == "cards: 0\n"


def test_a_whole_cards_use_is_measured(agent, driver, card):
    work = agent.run(cuda(driver, held(card), hold_mib=2048))
    agent.printed(work, "holding")
    used, node = agent.usage(work, lambda used: used.cards[card.id].load_percent > 10)
    agent.cancel(work)
    agent.ended(work)
    assert 2048 <= used.cards[card.id].memory_mib < 3072
    assert node.cards[card.id].power_w > 0


def test_a_task_over_its_share_is_stopped_and_its_neighbour_lives(agent, driver, card):
    assert not [caveat for caveat in agent.spec.caveats if "GPU" in caveat]
    modest = agent.run(cuda(driver, held(card, share_mib=2048), hold_mib=512))
    agent.printed(modest, "holding")
    greedy = agent.run(cuda(driver, held(card, share_mib=2048), hold_mib=3072))
    assert "over_gpu_memory" in kinds(agent.ended(greedy))
    used, _ = agent.usage(modest, lambda used: used.cards[card.id].load_percent)
    agent.cancel(modest)
    assert agent.ended(modest).state == "stopped"
    assert 512 <= used.cards[card.id].memory_mib < 2048
