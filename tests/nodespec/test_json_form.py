import pytest

from cluster.nodespec import read_cluster, write_cluster, write_cluster_json
from tests.cli.command import EXAMPLES

SHARED_CARD = """
node "a" {
  eligible = false
  device "nvidia/gpu/L4" { memory = "24 GiB" }
  allocation "j" {
    resources {
      device "gpu" { share = 0.25 }
    }
  }
}"""
FILES = {path.parent.name: path.read_text() for path in sorted(EXAMPLES.glob("*/cluster.hcl"))}
FILES["a shared card"] = SHARED_CARD


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_both_written_forms_read_back_alike(text):
    cluster = read_cluster(text)
    assert read_cluster(write_cluster_json(cluster)) == read_cluster(write_cluster(cluster))
