from django.conf import settings
from django.contrib.sessions.models import Session

from tests.support.background import run_pass


def test_an_expired_sign_in_is_deleted_and_a_current_one_stays(staff, later):
    staff()
    later(seconds=settings.SESSION_COOKIE_AGE + 1)
    current = staff()
    run_pass("sign-ins")
    assert Session.objects.get().session_key == current.client.session.session_key
