from contextlib import ExitStack

import pytest

from tests.e2e.harness import Platform


@pytest.fixture(scope="module")
def platform():
    """Shared by the tests of a module. One that stops or kills a part leaves it healthy again."""
    with Platform(env={"MEMORY_PLATFORM_WEB_WORKERS": "2"}) as shared:
        yield shared.start()


@pytest.fixture
def new_platform():
    """Makes installations of the test's own, not yet started. Takes the options of Platform."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Platform(**options))
