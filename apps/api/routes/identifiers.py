from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.access.models import Scope
from apps.api import fields
from apps.api.idempotency import Done
from apps.api.routes.base import Route
from apps.records import identifying
from apps.vault.identifiers import Identifier, Kind


class KnownAs(fields.Body):
    kind = serializers.ChoiceField([Kind.EMAIL.value, Kind.PHONE.value, Kind.NAME.value])
    value = fields.Name()


class NewIdentifiers(fields.RunBody):
    subject = fields.Name()
    identifiers = fields.Batch(child=KnownAs(), allow_empty=False)


class SubjectReply(serializers.Serializer[Any]):
    subject_id = serializers.UUIDField()


class Identifiers(Route):
    scopes = {"POST": (Scope.MEMORY,)}

    @extend_schema(summary="Say how else a subject is known", request=NewIdentifiers, responses=SubjectReply)
    def post(self, request: Request) -> Response:
        body = self.body(NewIdentifiers)
        known_as = [Identifier(Kind(each["kind"]), each["value"]) for each in body["identifiers"]]

        def act() -> Done:
            subject_id = identifying.identify(self.caller, body["subject"], known_as, body["run"])
            reply = {"subject_id": str(subject_id)}
            return Done(Response(reply), reply)

        return self.once(act, Response)
