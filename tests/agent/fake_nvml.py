"""NVML over a JSON file of cards. As a program, it runs `bayplan` on a machine that has them."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pynvml

from cluster.agent import gpus

MIB = 1024**2


class FakeNvml:
    """Constants and errors are the real library's, and a call that is not here is unsupported."""

    def __init__(self, file):
        self._file = file

    def __getattr__(self, name):
        real = getattr(pynvml, name)
        if not (name.startswith("nvml") and callable(real)):
            return real
        return getattr(self, f"_{name.removeprefix('nvml').lower()}", self._unsupported)

    def _unsupported(self, *_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    def _cards(self):
        return json.loads(self._file.read_text())

    def _card(self, handle):
        if (card := self._cards()[handle]).get("lost"):
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return card

    def _init(self):
        pass

    def _devicegetcount(self):
        return len(self._cards())

    def _devicegethandlebyindex(self, index):
        return self._card(index) and index

    _devicegetminornumber = _devicegethandlebyindex

    def _devicegetuuid(self, handle):
        return self._card(handle)["id"]

    def _devicegetname(self, handle):
        return "NVIDIA L4"

    def _devicegetmemoryinfo(self, handle, version=None):
        used = sum(mib or 0 for mib in self._card(handle).get("processes", {}).values())
        return SimpleNamespace(total=24576 * MIB, used=used * MIB)

    def _devicegetutilizationrates(self, handle):
        return SimpleNamespace(gpu=self._card(handle).get("load", 0))

    def _devicegettotaleccerrors(self, handle, *_):
        return self._card(handle).get("ecc_errors", 0)

    def _devicegetcomputerunningprocesses(self, handle):
        return [
            SimpleNamespace(pid=int(pid), usedGpuMemory=mib and mib * MIB)
            for pid, mib in self._card(handle).get("processes", {}).items()
        ]


def set_cards(file, *cards):
    file.with_suffix(".new").write_text(json.dumps(cards))
    file.with_suffix(".new").replace(file)


if __name__ == "__main__":
    gpus.DEVICES = Path(os.environ["FAKE_DEVICES"])
    gpus.load_nvml = lambda: FakeNvml(Path(os.environ["FAKE_CARDS"]))
    gpus.in_host_pid_namespace = lambda: True

    from bayplan.cli import main
    from cluster.agent import node, usage

    node.DESCRIBE_S, usage.SHARE_GRACE_S = 0.3, 0.5
    main()
