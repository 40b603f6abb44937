from django.db import models
from django.test.utils import isolate_apps

from apps.core import declarations
from apps.core.declarations import Declared, SealedField
from apps.records.models import Record


def test_every_field_of_the_product_is_declared():
    assert declarations.check_declarations() == []


@isolate_apps("apps.core")
def test_a_field_that_is_neither_sealed_nor_declared_is_found():
    class Note(Declared):
        body = SealedField()
        count = models.IntegerField()
        title = models.TextField()
        impersonal = "count"

        class Meta:
            app_label = "core"

    assert declarations.undeclared(Note) == ["title"]


def test_the_system_check_fails_on_such_a_field(monkeypatch):
    monkeypatch.setattr(Record, "impersonal", Record.impersonal.replace("labels", ""))
    [error] = declarations.check_declarations()
    assert (error.id, error.obj) == ("core.E001", Record)
