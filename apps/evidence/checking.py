"""Verifying the audit log on someone's behalf."""

from apps.audit import digests, events, verification
from apps.audit.actors import Actor
from apps.audit.chain import Verdict
from apps.audit.heads import HeadLost
from apps.journal import journal


def verify(*, actor: Actor) -> Verdict:
    journal.catch_up()
    try:
        digests.notice_restore(actor=actor)
    except HeadLost as error:
        return Verdict(fault=str(error))
    verdict = verification.verify()
    # An emptied log that no digest covers yet must stay empty, or it would verify the next time.
    if verdict.digests or not verdict.fault:
        events.log("audit.verified", actor=actor, result=verdict.result.name.lower())
    return verdict
