"""Running the operator's commands in this process."""

import io

from django.core.management import call_command


def attempt(*arguments):
    """The exit status and the output. A refusal raises `CommandError`."""
    out = io.StringIO()
    try:
        call_command(*map(str, arguments), stdout=out)
    except SystemExit as exit:
        return exit.code, out.getvalue()
    return 0, out.getvalue()


def command(*arguments):
    """The output of a command that must succeed."""
    status, said = attempt(*arguments)
    assert status == 0, said
    return said
