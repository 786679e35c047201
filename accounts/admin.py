"""Users, tokens and the audit trail in the Django admin."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.widgets import UnfoldAdminPasswordWidget

from accounts.actors import Role
from accounts.authentication import actor_of
from accounts.models import AuditEntry, Token, User
from accounts.tokens import revoke
from accounts.users import choose_password, delete_user, is_last_admin, save_user

admin.site.unregister(Group)  # Roles take the place of groups and permissions.


class UserForm(forms.ModelForm[User]):
    new_password = forms.CharField(
        required=False,
        strip=False,
        validators=[validate_password],
        widget=UnfoldAdminPasswordWidget({"autocomplete": "new-password"}),
        help_text="Leave it empty to keep the password as it is.",
    )

    class Meta:
        model = User
        fields = ("username", "role", "is_active")

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        stays_admin = data.get("role") == Role.ADMIN and data.get("is_active")
        if not stays_admin and is_last_admin(self.instance):
            raise forms.ValidationError("This is the only admin. Make another one first.")
        return super().clean() or data


@admin.register(User)
class UserAdmin(ModelAdmin):
    form = UserForm
    list_display = ("username", "role", "is_active", "last_login")
    list_filter = ("role", "is_active")
    search_fields = ("username",)
    actions = None

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return obj != request.user

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if password := form.cleaned_data["new_password"]:
            choose_password(obj, password)
        save_user(actor_of(request), obj)

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        delete_user(actor_of(request), obj)


class RecordAdmin(ModelAdmin):
    """Rows that only actions write."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Token)
class TokenAdmin(RecordAdmin):
    list_display = ("name", "kind", "user", "created_at", "expires_at")
    list_filter = ("kind",)
    list_select_related = ("user",)
    search_fields = ("name", "user__username")
    fields = list_display

    def delete_model(self, request: HttpRequest, obj: Token) -> None:
        revoke(actor_of(request), [obj])

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        revoke(actor_of(request), queryset)


@admin.register(AuditEntry)
class AuditEntryAdmin(RecordAdmin):
    list_display = ("at", "actor", "action", "target")
    search_fields = ("actor", "action", "target")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
