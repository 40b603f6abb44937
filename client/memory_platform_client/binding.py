"""Makes one definition a plain method of `Client` and a coroutine method of `AsyncClient`, types and all."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from dataclasses import dataclass, replace
from functools import update_wrapper, wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from memory_platform_client.steps import Request, Steps

if TYPE_CHECKING:
    from memory_platform_client.clients import AsyncClient, Client

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Pages(Generic[T]):
    """A list that the server hands out by cursor."""

    first: Request
    field: str
    read: Callable[[Any], T]

    def page(self, cursor: str | None) -> Steps[tuple[list[T], str | None]]:
        if self.first.body is None:
            reply = yield replace(self.first, params={**(self.first.params or {}), "cursor": cursor})
        else:
            reply = yield replace(self.first, body={**self.first.body, "cursor": cursor})
        return [self.read(each) for each in reply[self.field]], reply["next_cursor"]


class _Method:
    def __init__(self, function: Callable[..., Any], finisher: str) -> None:
        self.function, self.finisher = function, finisher
        update_wrapper(self, function)  # type: ignore[arg-type]

    def bind(self, client: object) -> Any:
        if client is None:
            return self.function

        @wraps(self.function)
        def method(client: object, /, *args: Any, **kwargs: Any) -> Any:
            return getattr(client, self.finisher)(self.function(client, *args, **kwargs))

        return MethodType(method, client)


class operation(_Method, Generic[P, T]):
    """Decorates a method that is written as `Steps`."""

    def __init__(self, function: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        super().__init__(function, "perform")

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[Concatenate[Any, P], Steps[T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self.bind(client)


class listing(_Method, Generic[P, T]):
    """Decorates a method that returns `Pages`. Its caller gets an iterator, which fetches as it goes."""

    def __init__(self, function: Callable[Concatenate[Any, P], Pages[T]]) -> None:
        super().__init__(function, "walk")

    @overload
    def __get__(self, client: "Client", owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: "AsyncClient", owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self.bind(client)
