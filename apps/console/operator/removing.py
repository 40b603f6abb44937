from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from apps.console.pages import FormPage
from apps.console.permissions import Permission
from apps.console.sites import operator_site
from apps.core.errors import Invalid
from apps.operations import removal
from apps.tenants.context import active_tenants
from apps.tenants.models import Tenant


class RemovalForm(forms.Form):
    slug = forms.CharField(label="To confirm, type the tenant's short name")
    waive_minimum = forms.BooleanField(label="Also destroy records under a minimum period", required=False)


@operator_site.page("tenants/<uuid:tenant_id>/remove/", name="remove-tenant")
class RemoveTenant(FormPage):
    """There is no export here, since the operator's site opens nothing that is sealed."""

    permission = Permission.OPERATE
    parent = "index"
    title = "Remove a tenant"
    form_class = RemovalForm
    submit_label = "Remove for good"
    danger = True

    @cached_property
    def tenant(self) -> Tenant:
        return self.find(active_tenants(), "tenant_id")

    def context(self) -> dict[str, Any]:
        slug = self.tenant.slug
        return {"intro": f"If {slug} wants its data, remove it on the command line, with an export."}

    def consequences(self) -> list[str]:
        return [
            f"The keys, records and audit log of {self.tenant.slug} are destroyed, in backups too.",
            "A tenant with a legal hold in force cannot be removed.",
        ]

    def cancel_url(self) -> str:
        return reverse("operator:index")

    def act(self, data: dict[str, Any]) -> HttpResponse:
        if data["slug"] != self.tenant.slug:
            raise Invalid("This is not its short name.", field="slug")
        removal.remove(actor=self.visit.actor, tenant=self.tenant, waive_minimum=data["waive_minimum"])
        return self.done(f"Removed {self.tenant.slug}.", self.cancel_url())
