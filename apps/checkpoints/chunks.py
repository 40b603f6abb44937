"""The bytes of a thread, as trees of immutable chunks.

Invariant: a chunk exists exactly as long as a checkpoint of its thread reaches it, and every byte in it is
part of that checkpoint. So what is destroyed or masked leaves nothing behind, and no checkpoint depends on
another. Only the holder of the subject's lock adds or collects chunks.
"""

import zlib
from collections.abc import Collection, Iterable, Iterator
from uuid import UUID

from django.db import connection

from apps.checkpoints import cutting
from apps.core.errors import Unavailable
from apps.vault.keys import Key

_MAX_ROOTS = 4
_USUAL_CHILDREN, _MAX_CHILDREN = 8, 64

_LOAD = """
    WITH RECURSIVE tree AS (
        SELECT name, children, data FROM checkpoints_chunk
        WHERE thread_id = %(thread)s AND name = ANY(%(names)s::bigint[])
        UNION ALL
        SELECT child.* FROM tree, LATERAL (
            SELECT name, children, data FROM checkpoints_chunk
            WHERE thread_id = %(thread)s AND name = ANY(tree.children) OFFSET 0
        ) child WHERE tree.children IS NOT NULL
    )
    SELECT * FROM tree
"""
_STORED = """
    SELECT name FROM checkpoints_chunk
    WHERE thread_id = %s AND name = ANY(%s::bigint[]) AND (data IS NOT NULL OR children IS NOT NULL)
"""
_INSERT = """
    INSERT INTO checkpoints_chunk (thread_id, name, children, data)
    SELECT %s, name, children::bigint[], data
    FROM unnest(%s::bigint[], %s::text[], %s::bytea[]) AS new(name, children, data)
"""
_COLLECT = """
    WITH RECURSIVE reached AS (
        SELECT unnest(chunks) AS name FROM checkpoints_checkpoint WHERE thread_id = %(thread)s
        UNION
        SELECT unnest(children) FROM reached JOIN checkpoints_chunk USING (name) WHERE thread_id = %(thread)s
    )
    DELETE FROM checkpoints_chunk WHERE thread_id = %(thread)s AND name IN (
        SELECT name FROM checkpoints_chunk WHERE thread_id = %(thread)s EXCEPT SELECT name FROM reached
    )
"""

Node = bytes | list[int]


class ChunkMissing(Unavailable):
    code = "chunk_missing"


class Chunks:
    """One thread's chunks, for the length of one call: those it has read, and those it is about to save."""

    def __init__(self, key: Key, thread_id: UUID) -> None:
        self.key = key
        self.thread_id = thread_id
        self._nodes: dict[int, Node] = {}
        self._unsaved: set[int] = set()

    def add(self, data: bytes) -> list[int]:
        """The roots from which `read` gives the data back."""
        secret = int.from_bytes(self.key.digest("cuts", b"")[:8])
        level = [self._add(piece) for piece in cutting.pieces(data, secret)]
        while len(level) > _MAX_ROOTS:
            level = [self._add(group) for group in _groups(level)]
        return level

    def save(self) -> int:
        """Stores what the thread does not have yet, and returns the sealed bytes that this takes."""
        if not self._unsaved:
            return 0
        with connection.cursor() as cursor:
            cursor.execute(_STORED, [self.thread_id, _array(self._unsaved)])
            names = list(self._unsaved.difference(name for (name,) in cursor.fetchall()))
            nodes = [self._nodes[name] for name in names]
            children = [_array(node) if isinstance(node, list) else None for node in nodes]
            sealed = [self._seal(name) for name in names]
            if names:
                cursor.execute(_INSERT, [self.thread_id, _array(names), children, sealed])
        self._unsaved.clear()
        return sum(len(each) for each in sealed if each)

    def load(self, roots: Iterable[int]) -> None:
        """Fetches these trees in one statement."""
        if not (wanted := set(roots) - self._nodes.keys()):
            return
        with connection.cursor() as cursor:
            cursor.execute(_LOAD, {"thread": self.thread_id, "names": _array(wanted)})
            rows = cursor.fetchall()
        for name, children, sealed in rows:
            if name in self._nodes:
                continue
            if sealed is not None:
                self._nodes[name] = zlib.decompress(self.key.open(sealed, self._context(name)))
            elif children is not None and self._name(children) == name:
                self._nodes[name] = children

    def read(self, roots: Collection[int]) -> bytes:
        self.load(roots)
        return b"".join(self._leaves(roots))

    def _leaves(self, names: Iterable[int]) -> Iterator[bytes]:
        for name in names:
            node = self._nodes.get(name)
            if node is None:
                raise ChunkMissing("A part of a checkpoint is missing or damaged.")
            yield from [node] if isinstance(node, bytes) else self._leaves(node)

    def _add(self, node: Node) -> int:
        name = self._name(node)
        self._nodes[name] = node
        self._unsaved.add(name)
        return name

    def _name(self, node: Node) -> int:
        # 64 bits do: names meet within one thread only, and nobody without the key can aim at a collision.
        content = b"b" + node if isinstance(node, bytes) else b"c" + _array(node).encode()
        return int.from_bytes(self.key.digest("chunk", self.thread_id.bytes + content)[:8], signed=True)

    def _seal(self, name: int) -> bytes | None:
        node = self._nodes[name]
        return self.key.seal(zlib.compress(node), self._context(name)) if isinstance(node, bytes) else None

    def _context(self, name: int) -> bytes:
        return b"chunk" + self.thread_id.bytes + name.to_bytes(8, signed=True)


def collect(thread_id: UUID) -> None:
    """Deletes the chunks that no checkpoint reaches."""
    with connection.cursor() as cursor:
        cursor.execute(_COLLECT, {"thread": thread_id})


def _groups(names: list[int]) -> Iterator[list[int]]:
    """Like the pieces, the groups end where their content says."""
    group: list[int] = []
    for name in names:
        group.append(name)
        if len(group) == _MAX_CHILDREN or (len(group) > 1 and name % _USUAL_CHILDREN == 0):
            yield group
            group = []
    if group:
        yield group


def _array(names: Iterable[int]) -> str:
    return "{" + ",".join(map(str, names)) + "}"
