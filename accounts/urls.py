from django.urls import path

from accounts import login, oidc
from accounts.api import sessions, tokens, trail, users

urlpatterns = [
    path("api/me", sessions.MeView.as_view()),
    path("api/me/password", sessions.PasswordView.as_view()),
    path("api/login", sessions.LoginView.as_view()),
    path("api/logout", sessions.LogoutView.as_view()),
    path("api/users", users.UsersView.as_view()),
    path("api/users/<int:id>", users.UserView.as_view()),
    path("api/users/<int:id>/login-link", users.LoginLinkView.as_view()),
    path("api/tokens", tokens.TokensView.as_view()),
    path("api/tokens/<int:id>", tokens.TokenView.as_view()),
    path("api/join-tokens", tokens.JoinTokensView.as_view()),
    path("api/audit", trail.AuditView.as_view()),
    path("login/link/<slug:secret>", login.login_link),
    path("oidc/login", oidc.begin, name="oidc-login"),
    path("oidc/callback", oidc.finish, name="oidc-callback"),
]
