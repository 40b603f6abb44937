"""Tests work against real PostgreSQL and Redis, really commit, and have a second tenant beside their own."""

import os

import django
import pytest

os.environ["DJANGO_SETTINGS_MODULE"] = "memory_platform.settings"
django.setup()

pytest.register_assert_rewrite("tests.support")
pytest_plugins = [
    "tests.support.databases",
    "tests.support.agents",
    "tests.support.background",
    "tests.support.staff",
    "tests.support.identity_provider",
    "tests.support.manual",
    "tests.support.desk",
]
