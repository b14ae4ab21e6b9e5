"""kube_apply's `files`. Ansible finds and decrypts them, and src/manifest/load.rs does the rest."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from . import private_api
from .coordination.sharing import shared
from .failure import Failure
from .transport import libraries


@contextmanager
def loaded(action: Any, names: list[str], options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The files' content, for the host. Hosts that ask meanwhile are given the same reading."""
    request: dict[str, Any] = {
        name: options[name] for name in ("recursive", "timeout") if name in options
    }
    request["paths"] = [_find(action, name) for name in names]
    key = ["files", private_api.unique_id(action._task), request]
    with shared(key, lambda: libraries.call("load_files", {"args": request})) as found:
        for text in found["texts"]:
            if text["form"] == "vault":
                text["content"] = base64.b64encode(_decrypt(action._loader, text["name"])).decode()
        yield found


def _find(action: Any, name: str) -> str:
    try:
        return private_api.find_file(action, "files", name)
    except AnsibleError as error:
        libraries.call("refuse_misplaced", {"files": name})
        if "://" in name:
            raise Failure.arguments(
                "files takes paths on the controller. A URL goes in src."
            ) from None
        searched = ", ".join(dict.fromkeys(getattr(error, "paths", None) or [name]))
        raise Failure(
            "invalid_manifest",
            f"{name}: it is not on the controller. Looked for: {searched}",
            "Put it in the files directory of the role or the playbook. For a path on the host "
            "that the task runs on, use src.",
            file=name,
        ) from None


def _decrypt(loader: Any, path: str) -> bytes:
    try:
        plain = loader.get_real_file(path)
    except AnsibleError as error:
        raise Failure(
            "invalid_manifest",
            f"{path}: it cannot be decrypted: {error}",
            "Give Ansible the file's Vault password, as with --ask-vault-pass or --vault-id.",
            file=path,
        ) from None
    try:
        return Path(plain).read_bytes()
    finally:
        loader.cleanup_tmp_file(plain)
