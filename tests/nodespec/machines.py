from cluster.nodespec import capacity
from cluster.nodespec.spec import NodeSpec
from cluster.resources.kinds import Device

INTERFACES = {"lo": ["127.0.0.1"], "eth0": ["10.0.0.5"], "eth1": ["203.0.113.7"]}
MACHINE = NodeSpec(
    name="host",
    address="10.0.0.5",
    drivers=("docker",),
    attributes={"kernel.name": "linux"},
    resources=capacity(cores=8, cpu_mhz=24000, memory_mib=32768, disk_mib=100_000),
    devices=tuple(Device(f"GPU-{n}", "nvidia", "gpu", "L4", 24576) for n in range(2)),
)
