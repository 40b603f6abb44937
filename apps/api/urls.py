from django.urls import path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from apps.api import problems
from apps.api.routes import (
    audit_events,
    checkpoints,
    context,
    holds,
    identifiers,
    lineage,
    memories,
    runs,
    search,
    sessions,
    tokens,
)

urlpatterns = [
    path("memories", memories.Memories.as_view()),
    path("memories/search", search.Search.as_view()),
    path("memories/batch", memories.Batch.as_view()),
    path("memories/<uuid:id>", memories.OneMemory.as_view()),
    path("memories/<uuid:id>/confirm", memories.Confirm.as_view()),
    path("memories/<uuid:id>/versions", memories.Versions.as_view()),
    path("memories/<uuid:id>/lineage", lineage.Lineage.as_view()),
    path("runs", runs.Runs.as_view()),
    path("runs/<uuid:id>", runs.OneRun.as_view()),
    path("runs/<uuid:id>/checkpoints", checkpoints.Checkpoints.as_view()),
    path("runs/<uuid:id>/checkpoints/latest", checkpoints.Latest.as_view()),
    path("runs/<uuid:id>/checkpoints/<uuid:checkpoint>", checkpoints.OneCheckpoint.as_view()),
    path("runs/<uuid:id>/finish", runs.Finish.as_view()),
    path("sessions", sessions.Sessions.as_view()),
    path("sessions/search", sessions.Search.as_view()),
    path("sessions/<uuid:id>", sessions.OneSession.as_view()),
    path("sessions/<uuid:id>/items", sessions.Items.as_view()),
    path("sessions/<uuid:id>/pop", sessions.Pop.as_view()),
    path("context", context.Context.as_view()),
    path("tokens", tokens.Tokens.as_view()),
    path("subjects/identifiers", identifiers.Identifiers.as_view()),
    path("audit-events", audit_events.AuditEvents.as_view()),
    path("holds", holds.Holds.as_view()),
    path("holds/<uuid:id>/release", holds.Release.as_view()),
    path("openapi.json", SpectacularJSONAPIView.as_view(), name="openapi"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="openapi")),
    re_path("", problems.no_such_route),
]
