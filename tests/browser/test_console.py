from urllib.parse import urlsplit

import pytest
from django.urls import resolve
from playwright.sync_api import expect

from apps.access import provisioning
from apps.access import staff as members
from apps.audit.actors import COMMAND_LINE
from tests.browser.looking import faults_of, keep_screenshot, look
from tests.console.signing_in import EMAIL, PASSWORD, code_for
from tests.console.walking import every_url
from tests.support.background import work
from tests.support.planted import plant

LOOKS = {"light": {"width": 1280, "height": 800}, "dark": {"width": 390, "height": 800}}


@pytest.mark.timeout(900)
def test_every_page_is_accessible_wide_and_light_and_narrow_and_dark(browse, staff, make_agent):
    admin = staff()
    staff("auditor")
    plant(make_agent, admin)
    page, faults = browse(admin), []
    for name, url in {resolve(urlsplit(url).path).url_name: url for url in every_url(admin)}.items():
        response = admin.client.get(url)
        if (
            response.status_code == 200
            and "html" in response["Content-Type"]
            and "Content-Disposition" not in response
        ):
            page.goto(url)
            for scheme, size in LOOKS.items():
                page.emulate_media(color_scheme=scheme)
                page.set_viewport_size(size)
                faults += faults_of(page, only_looks=scheme == "dark")
                keep_screenshot(page, f"{name}-{scheme}")
    assert faults == []


def test_an_officer_finds_a_person_and_redacts_by_selecting_text(browse, staff, agent):
    source = agent.remember("Diabetes runs in her family. Write to ada@example.org.")
    agent.remember("Avoid sweets: diabetes.", derived_from=[source["id"]])
    page = browse(staff("privacy-officer"))
    page.get_by_role("link", name="Find a person").click()
    page.get_by_label("User id").fill("ada")
    page.get_by_role("button", name="Find").click()
    page.get_by_role("link", name="Avoid sweets").click()
    page.get_by_role("link", name="Lineage").click()
    look(page, "flow-lineage")
    page.locator(".graph a", has_text="Diabetes runs").click()
    page.get_by_role("link", name="Redact").click()
    page.locator(".passages p", has_text="Diabetes").dblclick(position={"x": 20, "y": 10})
    expect(page.get_by_label("Text to remove")).to_have_value("Diabetes")
    page.get_by_label("E-mail address: ada@example.org").check()
    page.get_by_label("Reason").select_option("sensitive")
    keep_screenshot(page, "flow-redact")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Also redact")).to_be_checked()
    look(page, "flow-preview")
    page.get_by_role("button", name="Redact for good").click()
    expect(page.get_by_text("Redacted 2 records.")).to_be_visible()
    assert agent.recall() == [
        f"Avoid sweets: {'█' * 8}.",
        f"{'█' * 8} runs in her family. Write to {'█' * 15}.",
    ]

    page.get_by_role("link", name="Search all content").click()
    page.get_by_label("Text to look for").fill("sweets")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    work()
    expect(page.get_by_text("Found in 1 of 2 records")).to_be_visible(timeout=20_000)


def test_a_newcomer_chooses_a_password_and_sets_up_an_app_on_a_phone(browse):
    provisioning.configure_tenant(actor=COMMAND_LINE, second_factor=True)
    once = members.invite(actor=COMMAND_LINE, email=EMAIL, role="auditor")
    page = browse(viewport=LOOKS["dark"])

    def submit(step, **values):
        page.locator(f"[name={next(iter(values))}]").wait_for()
        look(page, f"flow-{step}")
        for name, value in values.items():
            page.locator(f"[name={name}]").fill(value)
        page.locator("button.primary").click()

    submit("sign-in", login=EMAIL, password=once)
    submit("password", oldpassword=once, password1=PASSWORD, password2=PASSWORD)
    submit("confirm", password=PASSWORD)
    submit("app", code=code_for(page.locator("#secret").inner_text()))
    page.get_by_role("link", name="Back to the admin").click()
    expect(page.get_by_role("link", name="Runs")).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    expect(page.get_by_role("link", name="Runs")).to_be_visible()
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator("td[data-heading=Who]").first).to_have_text(EMAIL)
    assert page.locator(".table").evaluate("(table) => table.scrollWidth <= table.clientWidth")


def test_single_sign_on_passes_the_content_security_policy(browse, staff, identity_provider):
    identity_provider.signs_in(staff().user.email)
    page = browse()
    page.get_by_role("button", name="Sign in with Acme ID").click()
    expect(page.get_by_role("heading", name="Today")).to_be_visible()
