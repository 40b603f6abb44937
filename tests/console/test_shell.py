from datetime import timedelta

from django.test import Client
from django.utils import timezone

from apps.audit.models import Event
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


def test_an_unknown_address_and_an_expired_form_get_pages_of_the_admin(staff):
    for visitor in (staff(), Staff(None, "nobody.localhost")):
        assert "There is no page at this address" in visitor.read("/admin/nowhere/", status=404)
    expired = Client(enforce_csrf_checks=True).post("/admin/login/", headers={"Host": "acme.localhost"})
    assert expired.status_code == 403
    assert "The form has expired" in words(expired)
