from django.urls import re_path

from frontend import views

# The browser's router owns every path that the server does not.
urlpatterns = [re_path(r"^(?!(?:api|admin|v1|ws|static)(?:/|$))", views.app, name="app")]
