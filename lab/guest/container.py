"""The guest's container images. There is no registry, so they are made of busybox alone."""

import hashlib
import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path

BUSYBOX = "lab.test/busybox:1"
# Also in root/etc/containerd/config.toml.
PAUSE = "lab.test/pause:1"


def archive(busybox: Path) -> bytes:
    """Both images, as `docker save` would write them. With no command given, they sleep."""
    program = busybox.read_bytes()
    # Its shell runs the other commands without links to them.
    layer = _tar({"bin/sh": program})
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Cmd": ["/bin/sh", "-c", "trap exit TERM; sleep 86400 & wait"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [BUSYBOX, PAUSE], "Layers": ["layer.tar"]}]
    documents = {"config.json": config, "manifest.json": manifest}
    return _tar({"layer.tar": layer} | {k: json.dumps(v).encode() for k, v in documents.items()})


def _tar(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()
