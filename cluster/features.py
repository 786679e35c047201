"""Things that a job can need from the executor that runs it."""

from enum import StrEnum


class Feature(StrEnum):
    """A node lists the ones it lacks, and work that needs one is never placed there."""

    VAULT = "vault"
    CONSUL = "consul"
    CONNECT = "connect"
    CSI = "csi"
    CNI = "cni"
    IDENTITY = "identity"
    SECRET_BLOCKS = "secret-blocks"
    TEMPLATE_FUNCTIONS = "template-functions"  # Anything beyond plain text and `env`.
    OTHER_CHECKS = "other-checks"  # Anything beyond HTTP and TCP.
    OTHER_ARTIFACTS = "other-artifacts"  # Anything beyond an HTTP download.
    OTHER_DRIVER_OPTIONS = "other-driver-options"  # Ones that Bayplan's drivers do not read.
    RAW_EXEC = "raw-exec"  # Also `exec` as root, and drivers that are not known to isolate.
    PRIVILEGED = "privileged"  # Any way out of a container but a mount.
    HOST_MOUNTS = "host-mounts"
    GPU_SHARES = "gpu-shares"
    SECRET_ITEMS = "secret-items"
    CANARIES = "canaries"
    SYSTEM_JOBS = "system-jobs"


# The ways out of isolation. Only an admin may submit one, and each node's config must allow it.
ESCAPES = (Feature.RAW_EXEC, Feature.PRIVILEGED, Feature.HOST_MOUNTS)
