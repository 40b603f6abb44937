import re
from datetime import timedelta

from django.template.loader import render_to_string
from django.test import Client
from django.utils import timezone

from apps.audit.models import Event
from tests.privacy.desk import Desk
from tests.support.staff import Staff, words


def test_a_person_is_found_by_any_of_their_identifiers(agent, staff):
    subject_id = agent.remember("Likes tea.")["subject_id"]
    known_as = [{"kind": "email", "value": "Ada@Example.org"}, {"kind": "phone", "value": "+44 20 7946 0001"}]
    agent.post("subjects/identifiers", {"subject": "ada", "identifiers": known_as})
    reviewer = staff("reviewer")
    for identifier in ("ada", " ada@example.ORG ", "0044 2079460001"):
        assert subject_id in reviewer.post("people", identifier=identifier).request["PATH_INFO"]
    assert "Nobody has this identifier" in reviewer.submit("people", identifier="bob")


def test_showing_a_name_is_logged_and_the_page_is_never_cached(agent, staff):
    subject_id = agent.remember("Likes tea.")["subject_id"]
    response = staff("reviewer").get("people")
    assert b"<bdi>ada</bdi>" in response.content
    assert b'id="navigation"' in response.content
    assert "no-store" in response["Cache-Control"]
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert Event.objects.get(action="names.viewed").detail["subjects"] == [subject_id]


def test_a_refusal_is_logged(staff):
    auditor = staff("auditor")
    assert "Find a person" not in auditor.read("index")
    assert "Your role does not allow this" in auditor.read("people", status=403)
    assert Event.objects.get(action="refused", actor=auditor.actor).detail["page"] == "people"


def test_access_ends_on_its_end_date(staff, later):
    auditor = staff("auditor", ends_at=timezone.now() + timedelta(minutes=5))
    auditor.get("index")
    later(minutes=6)
    assert "access has ended" in auditor.read("index", status=403)


def test_the_bare_host_is_for_the_operator_alone(staff):
    user = staff().user
    Staff(user, "localhost").get("/admin/", status=403)
    user.is_operator = True
    user.save()
    assert "acme-corp" in Staff(user, "localhost").read("/admin/")
    Staff(user, "localhost").get("people", status=404)
    Staff(user, "acme-corp.localhost").get("index", status=403)


def test_an_unknown_address_and_an_expired_form_get_pages_of_the_admin(staff):
    for visitor in (staff(), Staff(None, "nobody.localhost")):
        assert "There is no page at this address" in visitor.read("/admin/nowhere/", status=404)
    expired = Client(enforce_csrf_checks=True).post("/admin/login/", headers={"Host": "acme.localhost"})
    assert expired.status_code == 403
    assert "The form has expired" in words(expired)
    # Django draws the page of a server error with no request.
    assert "Something went wrong" in render_to_string("500.html")


def test_home_lists_open_requests_by_deadline(make_agent, staff):
    desk = Desk(make_agent("helpdesk", ["privacy"]), None)
    late, soon, withdrawn = (
        desk.file(fields={"received_at": (timezone.now() - timedelta(days)).isoformat()}, id=f"user {days}")
        for days in (1, 20, 25)
    )
    desk.clerk.post(f"{withdrawn.path}/withdraw", {"reason": "Changed her mind"})
    assert re.findall(r"Erasure (\w{8})", staff("auditor").read("index")) == [soon.id[:8], late.id[:8]]


def test_a_period_is_typed_in_words_and_months_never_become_minutes(staff):
    officer = staff("privacy-officer")
    for typed, meant in (("90 Days", "90 days"), ("6 months", "180 days"), ("1,095 days", "1,095 days")):
        assert f"never {meant}" in officer.submit("policy_memory", expire_after=typed)
    for typed in ("6m", "90", "1,5 years", "101 years"):
        officer.post("policy_memory", expire_after=typed, status=400)
