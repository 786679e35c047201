"""Users, and API clients that act as them, in the test's own database."""

import pytest
from rest_framework.test import APIClient

from accounts.actors import SYSTEM
from accounts.models import User
from accounts.tokens import issue_user_token


def user_with(role):
    """The user who is named after this role."""
    return User.objects.get_or_create(username=str(role), defaults={"role": role})[0]


def token_for(role):
    return issue_user_token(SYSTEM, user_with(role), "tests").secret


@pytest.fixture
def client_as(db):
    """`client_as("operator")` is an API client with a real token of that role."""

    def client(role):
        api = APIClient()
        api.default_format = "json"
        api.credentials(HTTP_AUTHORIZATION=f"Bearer {token_for(role)}")
        return api

    return client
