"""What a node, a datacenter and a pool may be called."""

MAX_LABEL = 128


def check_label(what: str, label: str) -> str:
    """Raises ValueError with a message for the user."""
    if not 0 < len(label) <= MAX_LABEL or not label.isprintable() or label != label.strip():
        raise ValueError(f"a {what} needs a name of 1 to {MAX_LABEL} printable characters")
    if what == "node" and ("/" in label or label in (".", "..")):
        raise ValueError(f'a node cannot be called "{label}", since its name is part of URLs')
    if what == "pool" and label == "all":
        raise ValueError('a node cannot be in the pool "all", which jobs use to mean any pool')
    return label
