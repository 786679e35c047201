"""The parts of a task that a job declares and an executor carries out. Durations are seconds."""

from typing import Any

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


class TaskBase(Value, frozen=True):
    """What reaches the executor just as the job declares it."""

    name: str
    driver: str = "exec"
    config: dict[str, Any] = {}
    env: dict[str, str] = {}
    meta: dict[str, str] = {}  # The job's, the group's and its own.
    user: str = ""
    lifecycle: Lifecycle | None = None
    leader: bool = False
    kill_signal: str = ""
    kill_timeout_s: float = 5
    shutdown_delay_s: float = 0
    restart: Restart = Restart()
    checks: tuple[Check, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    templates: tuple[Template, ...] = ()
    volume_mounts: tuple[VolumeMount, ...] = ()
    payload_file: str = ""
    log_files: int = 10  # 0 when logs are disabled.
    log_file_mib: int = 10
    time_limit_s: float = 0  # A Chronos `maxCompletionTime`.
