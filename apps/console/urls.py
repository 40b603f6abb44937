from django.urls import path
from django.views.generic import RedirectView

from apps.console.sites import site

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    path("admin/", site.urls),
]
