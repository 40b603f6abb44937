"""The auditor's visit."""

from datetime import timedelta

from django.utils import timezone

from apps.evidence import packs
from apps.vault import signing
from tests.browser.looking import look
from tests.operations.support import erase
from tests.support.audit_log import sign
from tests.support.retention import policy


def test_an_auditor_looks_around_and_leaves_with_a_pack_that_verifies(browse, staff, agent):
    received_earlier = signing.current_key()
    policy(category="health", expire_after="90d", purpose="Booking care", legal_basis="Consent")
    memory = agent.remember("Zelda has asthma.", "zelda", category="health")
    agent.remember("Yann likes tea.", "yann")
    agent.search("asthma", "zelda")
    erase("yann")
    reviewer = staff("reviewer")
    reviewer.get("record", memory["id"])
    sign()
    page = browse(staff("auditor", ends_at=timezone.now() + timedelta(days=2)))

    def inspect(name):
        assert "zelda" not in page.content().lower()
        look(page, name)

    page.get_by_role("link", name="Audit log").click()
    inspect("audit-log")
    page.get_by_label("What").select_option(label="Viewed by staff")
    with page.expect_navigation():
        page.get_by_role("button", name="Filter").click()
    [row] = page.locator("tbody tr").all_inner_texts()
    assert reviewer.user.email in row

    page.get_by_role("link", name="Signatures").click()
    page.get_by_role("button", name="Check the whole log").click()
    page.get_by_text("The audit log is whole").wait_for()
    inspect("audit-signatures")
    page.get_by_role("link", name="Record of processing").click()
    page.get_by_text("Booking care").wait_for()
    inspect("audit-processing")
    page.get_by_role("link", name="Evidence pack").click()
    inspect("audit-pack")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the pack").click()
    assert packs.verify(download.value.path(), received_earlier).verdict.result == 0
