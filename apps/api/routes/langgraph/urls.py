from django.urls import path

from apps.api.routes.langgraph import store, threads

urlpatterns = [
    path("langgraph/checkpoints", threads.Save.as_view()),
    path("langgraph/checkpoints/search", threads.Search.as_view()),
    path("langgraph/checkpoints/delete", threads.DeleteForRuns.as_view()),
    path("langgraph/threads/delete", threads.Delete.as_view()),
    path("langgraph/threads/prune", threads.Prune.as_view()),
    path("langgraph/threads/copy", threads.Copy.as_view()),
    path("langgraph/store/put", store.Put.as_view()),
    path("langgraph/store/get", store.Get.as_view()),
    path("langgraph/store/delete", store.Delete.as_view()),
    path("langgraph/store/search", store.Search.as_view()),
    path("langgraph/store/namespaces", store.Namespaces.as_view()),
]
