import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_platform.settings")

app = Celery("memory_platform", include=["apps.jobs.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
# Threads other than the importing one would otherwise send tasks through an unconfigured app.
app.set_default()
