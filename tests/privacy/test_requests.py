import json
import os
import socketserver
import subprocess
import sys
import threading
from datetime import UTC, date, datetime
from email import message_from_bytes
from uuid import UUID

import pytest

from apps.audit.actors import COMMAND_LINE
from apps.audit.models import Event
from apps.core.errors import Conflict
from apps.operations import rotation
from apps.privacy import deadlines, letters, requests
from apps.privacy.models import Ground, Request
from apps.tenants.context import entered
from apps.tenants.models import Tenant
from apps.vault import keys, signing
from tests.privacy.desk import identifiers
from tests.support.background import run_pass, work
from tests.support.databases import Snapshot


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def row(case):
    return requests.get(UUID(case.id))


@pytest.mark.parametrize(
    ("regime", "received", "facts", "settings", "due"),
    [
        ("gdpr", "2027-03-05", {}, {}, "2027-04-05"),
        ("gdpr", "2027-01-31", {}, {}, "2027-03-01"),
        ("gdpr", "2027-01-31", {"extended_at": at("2027-02-10")}, {}, "2027-04-30"),
        ("gdpr", "2028-01-31", {}, {}, "2028-02-29"),
        ("gdpr", "2027-08-31", {}, {}, "2027-09-30"),
        ("gdpr", "2027-02-26", {}, {"country": "DE"}, "2027-03-30"),
        ("gdpr", "2027-03-05T23:30", {}, {"time_zone": "Europe/Berlin"}, "2027-04-06"),
        ("gdpr", "2027-03-05", {"verified_at": at("2027-03-12")}, {}, "2027-04-05"),
        ("uk", "2027-03-05", {"verified_at": at("2027-03-12")}, {}, "2027-04-12"),
        ("ccpa", "2027-03-03", {}, {}, "2027-04-17"),
        ("ccpa", "2027-03-03", {"extended_at": at("2027-04-01")}, {}, "2027-06-01"),
        ("lgpd", "2027-03-05", {}, {}, "2027-03-20"),
    ],
)
def test_a_request_is_due_by_the_rule_of_its_regime(regime, received, facts, settings, due):
    with entered(Tenant(schema_name="unused", **settings)):
        assert deadlines.due_on(Request(regime=regime, received_at=at(received), **facts)).isoformat() == due


def test_the_ccpa_s_acknowledgement_counts_business_days():
    with entered(Tenant(schema_name="unused", country="US")):
        assert deadlines.acknowledge_by(Request(regime="ccpa", received_at=at("2027-05-21"))) == date(
            2027, 6, 7
        )


def test_bad_input_files_nothing_and_names_its_field(desk):
    good = {"type": "erasure", "identifiers": identifiers(id="ada"), "verified_by": "Signed in"}
    for field, value in [
        ("type", "delete"),
        ("identifiers", []),
        ("identifiers", identifiers(id="")),
        ("identifiers", identifiers(name=" ")),
        ("identifiers", identifiers(email="@")),
        ("identifiers", identifiers(phone="4,9E+11")),
        ("identifiers", identifiers(name="a\0b")),
        ("verified_by", " "),
        ("regime", "mars"),
        ("received_at", "2999-01-01T00:00:00Z"),
    ]:
        assert desk.clerk.post("privacy-requests", good | {field: value}, status=400)["field"].startswith(
            field
        )
    assert not Request.objects.exists()


def test_identifiers_of_punctuation_match_nobody(agent, desk):
    agent.remember("50% - or so...", "bob")
    case = desk.erase(id=["%", "---"], name=["...", "-"], phone="00000 00000")
    assert (case["outcome"], case.certificate["not_searched"]["identifiers_too_short"]) == (
        "nothing_found",
        4,
    )


def test_a_retried_filing_lands_once(desk):
    body = {"type": "access", "identifiers": identifiers(id="ada"), "verified_by": "Signed in"}
    first, again = (desk.clerk.post("privacy-requests", body, headers={"Idempotency-Key": "1"}) for _ in "12")
    assert (first, first["state"], Request.objects.count()) == (again, "received", 1)


def test_a_request_needs_a_second_person_unless_the_tenant_says_otherwise(
    agent, make_agent, desk, tenant, outsider
):
    agent.remember("Secret")
    case = desk.scope(id="ada")
    outsider.get(case.path, status=404)
    agent.get(case.path, status=403)
    case.approver = make_agent("helpdesk", ["privacy:approve"])
    assert case.approve(status=403)["code"] == "own_request"
    assert agent.recall() == ["Secret"]
    Tenant.objects.filter(id=tenant.id).update(second_approver=False)
    assert case.carry_out().certificate["approval"]["how"] == "same_person"
    assert Event.objects.get(action="erasure.approved").detail["facts"]["approval"] == "same_person"


def test_a_withdrawn_request_never_runs_even_after_a_restore(agent, desk):
    agent.remember("Likes tea")
    case = desk.scope(id="ada")
    digest, backup = case["preview"]["digest"], Snapshot("default")
    assert desk.clerk.post(f"{case.path}/withdraw", {"reason": "A mistake"})["state"] == "withdrawn"
    backup.restore()
    desk.approver.post(f"{case.path}/approve", {"digest": digest}, status=409)
    work()
    assert agent.recall() == ["Likes tea"]


def test_an_approved_erasure_cannot_be_withdrawn(desk):
    case = desk.scope(id="ada")
    case.approve()
    desk.clerk.post(f"{case.path}/withdraw", {"reason": "Too late"}, status=409)
    desk.clerk.get(f"{case.path}/certificate", status=404)


def test_a_deadline_is_extended_once_in_time_and_where_the_regime_allows(desk, later):
    case, lgpd, late = (desk.file(fields={"regime": each}, id="ada") for each in ("ccpa", "lgpd", "gdpr"))
    before = date.fromisoformat(case["due_on"])
    requests.extend(actor=COMMAND_LINE, request=row(case), reason="Many <systems>")
    assert (date.fromisoformat(case["due_on"]) - before).days == 45
    assert "Many <systems>" in letters.write(row(case))
    for each, days in [(case, 0), (lgpd, 0), (late, 40)]:
        later(days=days)
        with pytest.raises(Conflict):
            requests.extend(actor=COMMAND_LINE, request=row(each), reason="More time")


def test_a_refusal_gives_its_ground_and_its_details_are_destroyed_in_time(desk, later):
    case = desk.file(name="Ada King")
    requests.refuse(actor=COMMAND_LINE, request=row(case), ground=Ground.IDENTITY, reason="No reply came")
    work()
    letter = letters.write(row(case))
    assert all(each in letter for each in ("Dear Ada King", "could not verify", "No reply came", "complain"))
    for days, kept in [(29, True), (2, False)]:
        later(days=days)
        run_pass("requests")
        assert bool(keys.fetch_many([UUID(case.id)])) == kept
    assert case["state"] == "refused"


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.mail.append(message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n"))))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


def test_officers_are_reminded_as_a_deadline_nears_and_are_told_no_name(desk, staff, later, configure):
    staff("privacy-officer", email="dpo@staff.example")
    staff("auditor")
    case = desk.file("access", {"regime": "lgpd"}, name="Ada King")
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        server.mail, sent_on = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        configure(EMAIL_HOST="127.0.0.1", EMAIL_PORT=server.server_address[1], EMAIL_USE_TLS=False)
        for day in range(17):
            sent_on += [day for _ in "12" if run_pass("reminders")]
            later(days=1)
        server.shutdown()
    assert sent_on == [8, 12, 14, 15, 16]
    assert [each["To"] for each in server.mail] == ["dpo@staff.example"] * 5
    last = server.mail[-1].as_string()
    assert case.id in last and "OVERDUE" in last and "King" not in last


def test_a_certificate_verifies_with_no_installation_and_only_as_it_was_signed(
    agent, desk, other_tenant, tmp_path
):
    agent.remember("Secret")
    received_earlier = signing.current_key()
    rotation.rotate_signing_key(actor=COMMAND_LINE)
    signed = json.dumps(desk.clerk.get(f"{desk.erase(id='ada').path}/certificate"))
    with entered(other_tenant):
        strangers = signing.current_key()

    def verify(text, key=received_earlier):
        (tmp_path / "certificate.json").write_text(text)
        command = [
            sys.executable,
            "manage.py",
            "certificate",
            "verify",
            tmp_path / "certificate.json",
            "--key",
            key,
        ]
        env = {"PATH": os.environ["PATH"], "MEMORY_PLATFORM_DATA_DIR": str(tmp_path / "none")}
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        return done.returncode, (done.stdout + done.stderr).split(":")[0].split(".")[0]

    assert verify(signed) == (0, "Authentic")
    assert verify(signed, strangers) == (1, "Not verified")
    assert verify(signed.replace('"full"', '"partial"')) == (1, "Not verified")
    assert verify(signed.replace('"outcome"', '"outcome": "partial", "outcome"')) == (1, "Not verified")
    assert not (tmp_path / "none").exists()
