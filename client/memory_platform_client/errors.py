"""What a call raises. No message quotes stored text or a key."""


class Error(Exception):
    """The base of them all. `code` is stable; `status` is None if the server gave no answer."""

    def __init__(
        self,
        detail: str,
        *,
        status: int | None = None,
        code: str = "",
        field: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.status = status
        self.code = code
        self.field = field
        self.retry_after = retry_after


class Invalid(Error):
    """400: the input is wrong, in `field`."""


class Unauthenticated(Error):
    """401: the key is unknown, revoked or expired."""


class Forbidden(Error):
    """403: the key lacks a scope, or is confined to another subject."""


class NotFound(Error):
    """404: there is no such thing, or not any more, or not for this key."""


class Conflict(Error):
    """409: the request does not fit the state that it met."""


class Gone(Error):
    """410: erasure or deletion has closed this write. Do not send the same data again."""


class TooLarge(Error):
    """413: over one of the server's limits."""


class RateLimited(Error):
    """429, after the retries."""


class Unavailable(Error):
    """The server is down or out of reach, after the retries. A write may or may not have landed."""


class ServerError(Error):
    """The server failed, or what answered is not Memory Platform."""


BY_STATUS: dict[int, type[Error]] = {
    400: Invalid,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Gone,
    413: TooLarge,
    429: RateLimited,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}
