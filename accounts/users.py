"""Actions on users."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.actors import Actor, Role
from accounts.audit import audit
from accounts.models import User
from cluster.problems import InvalidInput, Problem


@transaction.atomic
def save_user(actor: Actor, user: User) -> None:
    """Store a new or an edited user."""
    before = _stored(user)
    if user.pk:
        _catch_up(user, before)
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise _refusal(error) from None
    if not user.is_staff:
        _keep_an_admin(before)
    user.save()
    after = _described(user)
    if before and before.password != user.password:
        after["password"] = "changed"
    action = "user.edit" if before else "user.create"
    audit(actor, action, f"user/{user.username}", before and _described(before), after)


@transaction.atomic
def delete_user(actor: Actor, user: User) -> None:
    """Their tokens go with them. What they did stays in the audit trail."""
    _keep_an_admin(_stored(user))
    audit(actor, "user.delete", f"user/{user.username}", before=_described(user))
    user.delete()


def choose_password(user: User, password: str) -> None:
    """Once the user is saved, this ends their sessions."""
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise _refusal(ValidationError({"password": error.messages})) from None
    user.set_password(password)


def is_last_admin(user: User) -> bool:
    """Locks the admins, so that two who demote each other at once cannot both succeed."""
    admins = User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True)
    return list(admins) == [user]


def _keep_an_admin(leaving: User | None) -> None:
    if leaving and is_last_admin(leaving):
        raise InvalidInput(Problem(f"{leaving} is the only admin; make another one first"))


def _stored(user: User) -> User | None:
    return User.objects.select_for_update().filter(pk=user.pk).first()


def _catch_up(user: User, stored: User | None) -> None:
    """Take in others' edits, or one who is changing their password could undo their demotion."""
    if stored is None:
        raise User.DoesNotExist(f"The user {user} has been deleted.")
    for field, loaded in user.as_loaded.items():
        if getattr(user, field) == loaded:
            setattr(user, field, getattr(stored, field))


def _described(user: User) -> dict[str, object]:
    return {"role": str(user.role), "active": user.is_active}


def _refusal(error: ValidationError) -> InvalidInput:
    fields = error.message_dict.items()
    return InvalidInput(*(Problem(f"{field}: {text}") for field, texts in fields for text in texts))
