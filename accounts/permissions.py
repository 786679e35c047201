"""The least role that a view asks for. Agents' and join tokens pass none of these."""

from typing import TYPE_CHECKING

from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from accounts.actors import Actor, Role

if TYPE_CHECKING:
    from rest_framework.views import APIView


class NeedsRole(BasePermission):
    to_read: Role
    to_write: Role

    def has_permission(self, request: Request, view: "APIView") -> bool:
        role = self.to_read if request.method in SAFE_METHODS else self.to_write
        self.message = f"This needs the {role} role."
        actor: object = request.auth
        return isinstance(actor, Actor) and actor.may(role)


class IsViewer(NeedsRole):
    to_read = to_write = Role.VIEWER


class IsOperator(NeedsRole):
    to_read = to_write = Role.OPERATOR


class IsAdmin(NeedsRole):
    to_read = to_write = Role.ADMIN


class ViewerReadsOperatorWrites(NeedsRole):
    to_read, to_write = Role.VIEWER, Role.OPERATOR


class ViewerReadsAdminWrites(NeedsRole):
    to_read, to_write = Role.VIEWER, Role.ADMIN
