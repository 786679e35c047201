"""A request loads its user first and saves them last, and hashing a password lies between."""

import pytest

from accounts.actors import SYSTEM
from accounts.models import User
from accounts.users import choose_password, delete_user, save_user
from tests.support.accounts import user_with

PASSWORD = "a rather long password"


@pytest.fixture
def changing_password(db):
    user = User.objects.get(pk=user_with("operator").pk)
    choose_password(user, PASSWORD)
    return user


def test_a_new_password_does_not_undo_a_demotion(changing_password):
    demoted = user_with("operator")
    demoted.role, demoted.is_active = "viewer", False
    save_user(SYSTEM, demoted)
    save_user(changing_password.actor, changing_password)
    user = User.objects.get()
    assert (user.role, user.is_active, user.check_password(PASSWORD)) == ("viewer", False, True)


def test_a_new_password_does_not_undo_a_deletion(changing_password):
    delete_user(SYSTEM, user_with("operator"))
    with pytest.raises(User.DoesNotExist):
        save_user(changing_password.actor, changing_password)
    assert not User.objects.exists()
