from django.urls import include, path
from django.views.generic import RedirectView

from apps.console import failures
from apps.console.sites import operator_site

handler500 = failures.server_error

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    path("admin/", include("apps.console.account.urls")),
    path("admin/", operator_site.urls),
]
