from django.urls import path
from django.views.generic import RedirectView

from apps.console.sites import operator_site

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    path("admin/", operator_site.urls),
]
