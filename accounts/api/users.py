"""Users, as admins manage them."""

from datetime import datetime

from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from accounts.api.sessions import Password, Username, UserRole
from accounts.authentication import actor_of
from accounts.models import User
from accounts.permissions import IsAdmin
from accounts.tokens import issue_login_link
from accounts.users import choose_password, delete_user, save_user
from cluster.rest import Input, ValueView, endpoint
from cluster.value import Value


class UserDetail(Value, frozen=True):
    id: int
    username: str
    role: UserRole
    active: bool
    single_sign_on: bool
    has_password: bool
    last_login: datetime | None


class NewUser(Input, frozen=True):
    username: Username
    role: UserRole = "viewer"
    password: Password | None = None
    """Without one, the user gets in by a login link or a token."""


class UserChange(Input, frozen=True):
    role: UserRole | None = None
    active: bool | None = None
    password: Password | None = None


class LoginLink(Value, frozen=True):
    url: str


class UsersView(ValueView):
    permission_classes = (IsAdmin,)

    @endpoint()
    def get(self, request: Request) -> list[UserDetail]:
        """Every user."""
        return [_detail(user) for user in User.objects.all()]

    @endpoint(status=201)
    def post(self, request: Request, body: NewUser) -> UserDetail:
        """Add a user."""
        user = User(username=body.username, role=body.role)
        if body.password is not None:
            choose_password(user, body.password)
        save_user(actor_of(request), user)
        return _detail(user)


class UserView(ValueView):
    permission_classes = (IsAdmin,)

    @endpoint()
    def patch(self, request: Request, id: int, body: UserChange) -> UserDetail:
        """Change a user. It holds at once for their sessions and tokens."""
        user = get_object_or_404(User, pk=id)
        user.role = body.role or user.role
        if body.active is not None:
            user.is_active = body.active
        if body.password is not None:
            choose_password(user, body.password)
        save_user(actor_of(request), user)
        return _detail(user)

    @endpoint(status=204)
    def delete(self, request: Request, id: int) -> None:
        """Remove a user and their tokens."""
        delete_user(actor_of(request), get_object_or_404(User, pk=id))


class LoginLinkView(ValueView):
    permission_classes = (IsAdmin,)

    @endpoint(status=201)
    def post(self, request: Request, id: int) -> LoginLink:
        """A link that logs this user in once, within a day."""
        path = issue_login_link(actor_of(request), get_object_or_404(User, pk=id))
        return LoginLink(request.build_absolute_uri(path))


def _detail(user: User) -> UserDetail:
    return UserDetail(
        id=user.pk,
        username=user.username,
        role=user.role,  # type: ignore[arg-type]
        active=user.is_active,
        single_sign_on=bool(user.subject),
        has_password=user.has_password,
        last_login=user.last_login,
    )
