"""Members of staff and their role in each tenant."""

import secrets
from datetime import datetime

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from apps.access.models import Membership, Role, User
from apps.audit import events
from apps.audit.actors import Actor
from apps.core.errors import Conflict, Invalid
from apps.journal import entries, journal
from apps.tenants.context import current_tenant


def login_for(email: str) -> tuple[User, str | None]:
    """The user with this address, and a one-time password if they are new."""
    try:
        validate_email(email)
    except ValidationError:
        raise Invalid("This is not an e-mail address.", field="email") from None
    user, new = User.objects.get_or_create(email=email.lower(), defaults={"must_change_password": True})
    if not new:
        return user, None
    password = secrets.token_urlsafe(15)
    user.set_password(password)
    user.save()
    return user, password


@transaction.atomic
def add(*, actor: Actor, email: str, role: Role, ends_at: datetime | None = None) -> tuple[User, str | None]:
    user, password = login_for(email)
    _, new = Membership.objects.get_or_create(
        user=user, tenant=current_tenant(), defaults={"role": role, "ends_at": ends_at}
    )
    if not new:
        raise Conflict("This person is already on the tenant's staff.", field="email")
    events.log("staff.added", actor=actor, user=user.id, role=role)
    return user, password


def role_of(user: User) -> Role | None:
    current = Q(ends_at=None) | Q(ends_at__gt=timezone.now())
    membership = user.memberships.filter(current, tenant=current_tenant()).first()
    return Role(membership.role) if membership and user.is_active else None


def remove(*, actor: Actor, membership: Membership) -> None:
    with journal.decision():
        journal.commit("staff.removed", actor=actor, user=membership.user_id, membership=membership.id)


@entries.applies("staff.removed")
def _remove(entry: entries.Entry) -> None:
    Membership.objects.filter(tenant=current_tenant(), id=entry.detail["membership"]).delete()
