"""Requests that overlap."""

import asyncio
import time

import pytest
from asgiref.sync import async_to_sync
from django.db import OperationalError

from accounts import sockets
from accounts.actors import SYSTEM
from accounts.models import User
from accounts.users import choose_password, delete_user, save_user
from tests.support.accounts import user_with

PASSWORD = "a rather long password"


@pytest.fixture
def changing_password(db):
    """A request loads its user first and saves them last, and the slow hash lies between."""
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


@pytest.mark.django_db(transaction=True)
def test_handshakes_do_not_pile_up_behind_a_database_that_is_away(monkeypatch):
    asked, statuses = [], []

    def time_out(secret):
        asked.append(secret)
        time.sleep(0.1)
        raise OperationalError

    async def send(message):
        statuses.append(message.get("status"))

    async def crowd():
        scope = {"headers": [(b"authorization", b"Bearer any")]}
        await asyncio.gather(*(sockets.admit(None, ())(scope, None, send) for _ in range(50)))

    monkeypatch.setattr(sockets, "actor_for", time_out)
    monkeypatch.setattr(sockets, "LONGEST_QUEUE_SECONDS", 0.15)
    async_to_sync(crowd)()
    assert statuses.count(503) == 50
    assert len(asked) < 10
