from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Self

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.actors import PEOPLE, Actor, Role


class UserManager(BaseUserManager["User"]):
    def create_user(self, username: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(username=username, **fields)
        user.set_password(password)
        user.save(using=self._db)
        return user

    def create_superuser(self, username: str, password: str | None = None) -> "User":
        return self.create_user(username, password, role=Role.ADMIN)


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    role = models.CharField(
        max_length=16, choices=[(role.value, role.title()) for role in PEOPLE], default="viewer"
    )
    is_active = models.BooleanField("active", default=True)
    subject = models.CharField(
        max_length=255,
        blank=True,
        editable=False,
        help_text="The user's id at the OpenID Connect provider, if they sign in there.",
    )
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects: ClassVar[UserManager] = UserManager()

    as_loaded: Mapping[str, Any] = {}

    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.UniqueConstraint(
                fields=["subject"], condition=~Q(subject=""), name="one_user_per_subject"
            )
        ]

    @classmethod
    def from_db(
        cls, db: str | None, field_names: Collection[str], values: Collection[Any], **options: Any
    ) -> Self:
        user = super().from_db(db, field_names, values, **options)
        user.as_loaded = dict(zip(field_names, values, strict=True))
        return user

    @property
    def actor(self) -> Actor:
        return Actor(self.username, Role(self.role), self.pk)

    @property
    def has_password(self) -> bool:
        return bool(self.password) and self.has_usable_password()

    # The Django admin asks these three. It is for admins, who may do everything in it.

    @property
    def is_staff(self) -> bool:
        return self.is_active and self.role == Role.ADMIN

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.is_staff

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_staff


class Token(models.Model):
    """A bearer secret, kept as a digest. Revoking it deletes the row, or expires a node's."""

    class Kind(models.TextChoices):
        USER = "user"
        JOIN = "join"
        NODE = "node"
        LOGIN = "login", "Login link"

    kind = models.CharField(max_length=8, choices=Kind)
    name = models.CharField(max_length=255, help_text="A label or, for a node's token, the node.")
    user = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["name"], condition=Q(kind="node"), name="one_token_per_node"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} token {self.name}"


class AuditEntry(models.Model):
    """One action. Names are kept as text, so that an entry outlives what it speaks of."""

    at = models.DateTimeField()
    actor = models.CharField(max_length=255)
    role = models.CharField(max_length=16)
    action = models.CharField(max_length=64)
    target = models.TextField()
    before = models.TextField(help_text="JSON")
    after = models.TextField(help_text="JSON")

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit trail"
        indexes = [models.Index(fields=["target"], name="audit_by_target")]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.target}"
