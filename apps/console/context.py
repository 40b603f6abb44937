from django.http import HttpRequest

from apps.tenants.context import current_tenant, in_tenant
from apps.tenants.models import Tenant


def tenant(request: HttpRequest) -> dict[str, Tenant | None]:
    """For the header, which the sign-in pages have too."""
    return {"tenant": current_tenant() if in_tenant() else None}
