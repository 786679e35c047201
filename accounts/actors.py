"""Who is acting, and what they may do."""

from enum import StrEnum

from cluster.value import Value


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"
    ADMIN = "admin"
    JOINER = "joiner"
    """The bearer of a join token, which can only be exchanged for a node's own token."""
    AGENT = "agent"


PEOPLE = (Role.VIEWER, Role.OPERATOR, Role.ADMIN)
"""The roles of users. Each may do all that the ones before it may."""


class Actor(Value, frozen=True):
    """Whoever asks for an action: a user, a node's agent or Bayplan itself."""

    name: str
    """A user's name, a join token's label or, for an agent, its node's name."""
    role: Role
    user_id: int | None = None
    token_id: int | None = None

    def may(self, role: Role) -> bool:
        """Whether this is a person with at least that role. Agents have none of them."""
        return self.role in PEOPLE[PEOPLE.index(role) :]


SYSTEM = Actor("bayplan", Role.ADMIN)
