"""Whether two hosts lead to the same cluster. src/tasks/cluster_of.rs finds the facts."""

from __future__ import annotations

from typing import NamedTuple


class Identity(NamedTuple):
    # From the host's files.
    server: str | None = None
    path: str | None = None
    ca: str | None = None
    # From its API server.
    endpoint: str | None = None
    namespace_uid: str | None = None
    priority_level_uid: str | None = None

    @property
    def has_uid(self) -> bool:
        return bool(self.namespace_uid or self.priority_level_uid)


def same_cluster(one: Identity, other: Identity) -> bool | None:
    """None if it cannot be told. A shared CA proves nothing: Rancher has one for all clusters."""
    if one.namespace_uid and other.namespace_uid:
        return one.namespace_uid == other.namespace_uid
    # Before the priority level, which may be that of a gateway in front of both.
    if one.path is not None and other.path is not None and one.path != other.path:
        return False
    if one.priority_level_uid and other.priority_level_uid:
        return one.priority_level_uid == other.priority_level_uid
    if one.ca and other.ca and one.ca != other.ca:
        return False
    if one.endpoint and one.endpoint == other.endpoint:
        return True
    return None
