from django.urls import include, path

from apps.api import health, metrics

urlpatterns = [
    path("healthz", health.alive),
    path("readyz", health.ready),
    path("metrics", metrics.scrape),
    path("v1/", include("apps.api.urls")),
    path("", include("apps.console.urls")),
]
