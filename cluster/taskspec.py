"""The parts of a task that a job declares and an executor carries out. Durations are seconds."""

from cluster.value import Value

CONTAINER_DRIVERS = ("docker", "podman")


class Lifecycle(Value, frozen=True):
    hook: str  # prestart, poststart or poststop
    sidecar: bool = False


class Restart(Value, frozen=True):
    attempts: int = 2
    interval_s: float = 1800
    delay_s: float = 15
    mode: str = "fail"


class Check(Value, frozen=True):
    name: str
    type: str
    port: str = ""
    path: str = ""
    protocol: str = "http"
    method: str = "GET"
    headers: dict[str, tuple[str, ...]] = {}
    tls_skip_verify: bool = False
    interval_s: float = 10
    timeout_s: float = 2
    restart_limit: int = 0
    restart_grace_s: float = 1


class Artifact(Value, frozen=True):
    source: str
    destination: str = "local/"
    mode: str = "any"
    options: dict[str, str] = {}
    headers: dict[str, str] = {}


class Template(Value, frozen=True):
    destination: str
    data: str = ""
    source: str = ""
    env: bool = False
    perms: str = "0644"
    left_delimiter: str = "{{"
    right_delimiter: str = "}}"


class VolumeMount(Value, frozen=True):
    volume: str
    destination: str
    read_only: bool = False
