from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandError, CommandParser
from django.db import connection, connections, transaction

from apps.access import api_keys, provisioning, staff
from apps.access.models import Role, Scope, User
from apps.audit.actors import COMMAND_LINE
from apps.core import commands
from apps.journal import journal
from apps.tenants.context import active_tenants, entered
from apps.tenants.models import Tenant
from apps.text import embedding
from apps.vault import tenant_keys
from apps.vault.models import TenantKey
from apps.vault.routers import VAULT

FIRST_TENANT = "default"
FIRST_LOGIN = "admin@example.com"
GREETING = """\
Login:    {login}
Password: {password}
API key:  {key}

The password and the key are shown only now. Store a memory, then recall it:

curl {url} {headers} -d '{{"subject": "ada", "content": "Ada prefers window seats."}}'
curl {url}/search {headers} -d '{{"subject": "ada", "query": "Where does she like to sit?"}}'"""


class Command(commands.Command):
    help = "Gets an installation ready to serve: checks its keys, migrates, and fetches the embedding model."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, help="as `up` does: also make a first tenant, and greet")
        parser.add_argument("--demo", action="store_true", help="fill the first tenant with invented data")

    def handle(self, *args: Any, port: int | None, demo: bool, **options: Any) -> None:
        self.check_keys()
        call_command("migrate_vault", verbosity=0)
        call_command("migrate_schemas", interactive=False, verbosity=0)
        for tenant in active_tenants():
            with entered(tenant):
                journal.catch_up()
        try:
            embedding.download()
        except embedding.EmbedderUnavailable as error:
            raise CommandError(str(error)) from None
        if port is not None:
            settings.PORT = port
            self.greet()
        if demo:
            call_command("demo", tenant=FIRST_TENANT, stdout=self.stdout)

    def check_keys(self) -> None:
        """Runs before anything is written, so that a wrong master key or vault damages nothing."""
        if Tenant._meta.db_table not in connection.introspection.table_names():
            return
        has_vault = TenantKey._meta.db_table in connections[VAULT].introspection.table_names()
        for tenant_id in active_tenants().values_list("id", flat=True):
            if not has_vault:
                raise tenant_keys.VaultMissing
            tenant_keys.unwrap(tenant_id, tenant_keys.row(tenant_id).wrapped)

    def greet(self) -> None:
        first_start = not User.objects.exists()
        if first_start and not active_tenants().filter(slug=FIRST_TENANT).exists():
            provisioning.create_tenant(actor=COMMAND_LINE, slug=FIRST_TENANT)
        for tenant in active_tenants()[:10]:
            self.stdout.write(f"Admin:    {tenant.admin_url}")
        if not first_start:
            return
        with entered(active_tenants().get(slug=FIRST_TENANT)), transaction.atomic():
            _, password = staff.add(actor=COMMAND_LINE, email=FIRST_LOGIN, role=Role.ADMIN)
            key = api_keys.issue(
                actor=COMMAND_LINE, agent_name="assistant", scopes=[Scope.MEMORY, Scope.SHARED]
            )
        headers = f"-H 'Authorization: Bearer {key}' -H 'Content-Type: application/json'"
        url = f"http://127.0.0.1:{settings.PORT}/v1/memories"
        self.stdout.write(
            GREETING.format(login=FIRST_LOGIN, password=password, key=key, url=url, headers=headers)
        )
