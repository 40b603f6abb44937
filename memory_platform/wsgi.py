import os

from django.core.wsgi import get_wsgi_application

from apps.text import embedding

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memory_platform.settings")

application = get_wsgi_application()
embedding.load_in_background()
