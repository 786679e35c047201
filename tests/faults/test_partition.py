"""One web process of two is cut off from the database, while a real agent is connected to it."""

import time
from urllib.parse import urlsplit

from tests.gateway.system import Agent, joined_by
from tests.support.forwarder import forwarding
from tests.support.stack import Web, running_stack

GRACE_S = 12


def test_its_agent_moves_to_the_other_process_and_is_never_lost(tmp_path):
    with (
        running_stack(tmp_path, env={"BAYPLAN_NODE_GRACE": str(GRACE_S)}) as stack,
        forwarding(stack.postgres.port) as cable,
    ):
        database = stack.env["DATABASE_URL"].replace(f":{cable.target}/", f":{cable.port}/")
        with (
            Web(tmp_path / "cut-off.log", stack.env | {"DATABASE_URL": database}, tmp_path) as web,
            forwarding(urlsplit(web.url).port) as balancer,
            joined_by(
                stack, Agent(tmp_path, "a", stack, url=f"http://127.0.0.1:{balancer.port}")
            ) as cluster,
        ):
            cluster.run("steady", "exec sleep 600")
            before = cluster.allocation("steady", "running")
            balancer.target = urlsplit(stack.url).port
            cable.passing.clear()
            lost_by = time.monotonic() + 1.5 * GRACE_S
            cluster.until(lambda: time.monotonic() > lost_by)
            cable.passing.set()

            losses = cluster.get("audit", action="node.lost")["items"]
            after = cluster.get("allocations")["items"]
            cluster.clear()
    assert losses == []
    assert [(each["id"], each["phase"]) for each in after] == [(before["id"], "wanted")]
