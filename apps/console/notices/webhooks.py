from typing import Any

from django import forms
from django.http import HttpResponse
from django.urls import reverse

from apps.access.models import Agent
from apps.console.extensions import Group, Nav
from apps.console.pages import FormPage, Page
from apps.console.permissions import Permission
from apps.console.setup import secrets
from apps.console.sites import site
from apps.core.errors import Invalid
from apps.notices import targets, webhooks
from apps.notices.models import Webhook
from apps.tenants.context import current_tenant
from apps.vault import keys


def agent_names() -> set[str]:
    return set(Agent.objects.filter(tenant=current_tenant()).values_list("name", flat=True))


@site.page("webhooks/", name="webhooks")
class Webhooks(Page):
    permission = Permission.MANAGE_WEBHOOKS
    title = "Webhooks"
    intro = (
        "A webhook is the web address at which an agent is told of an erasure, a correction or a "
        "restriction. A notice holds only ids."
    )
    nav = Nav(Group.SETUP, 40)
    template_name = "console/notices/webhooks.html"

    def context(self) -> dict[str, Any]:
        key, listed = keys.shared(), Webhook.objects.order_by("recipient")
        return {
            # The rest of a URL may hold a token.
            "webhooks": [(each, targets.parse(webhooks.endpoint_of(key, each).url).host) for each in listed],
            "without": sorted(agent_names() - {each.recipient for each in listed}),
        }


class WebhookForm(forms.Form):
    recipient = forms.CharField(help_text="The name of an agent, or a name for another system.")
    url = forms.CharField(label="Address", help_text="It starts with https://.")
    everything = forms.BooleanField(
        label="Tell it of everything, and not only of what it has read", required=False
    )


@site.page("webhooks/add/", name="add-webhook")
class AddWebhook(FormPage):
    permission = Permission.MANAGE_WEBHOOKS
    title = "Add a webhook"
    parent = "webhooks"
    form_class = WebhookForm
    submit_label = "Add"

    def cancel_url(self) -> str:
        return reverse("console:webhooks")

    def act(self, data: dict[str, Any]) -> HttpResponse:
        if not data["everything"] and data["recipient"] not in agent_names():
            raise Invalid(
                "No agent has this name, so it would never be told. For another system, tick the box below.",
                field="recipient",
            )
        secret = webhooks.add(actor=self.visit.actor, **data)
        intro = f"Hand it to whoever runs {data['recipient']}, to check that a notice comes from here."
        return secrets.show(self, "The webhook's secret", intro, secret)


@site.page("webhooks/<uuid:webhook_id>/remove/", name="remove-webhook")
class RemoveWebhook(FormPage):
    permission = Permission.MANAGE_WEBHOOKS
    title = "Remove this webhook"
    parent = "webhooks"
    submit_label = "Remove"
    danger = True

    def consequences(self) -> list[str]:
        recipient = self.find(Webhook.objects.all(), "webhook_id").recipient
        return [f"Notices to {recipient} will fail until it has another webhook, and are then sent."]

    def cancel_url(self) -> str:
        return reverse("console:webhooks")

    def act(self, data: dict[str, Any]) -> HttpResponse:
        webhooks.remove(actor=self.visit.actor, webhook_id=self.kwargs["webhook_id"])
        return self.done("The webhook is removed.", self.cancel_url())
