from django.contrib import admin
from django.urls import include, path, re_path

from bayplan.web import errors, health, metrics
from scheduling.api.views.reference import UnknownView

urlpatterns = [
    path("api/", include("scheduling.api.urls")),
    path("", include("accounts.urls")),
    re_path("^api/", UnknownView.as_view()),
    path("v1/", include("scheduling.nomad.v1.urls")),
    path("admin/", admin.site.urls),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("metrics", metrics.MetricsView.as_view()),
    path("", include("frontend.urls")),
]

handler400 = errors.bad_request
handler500 = errors.server_error
