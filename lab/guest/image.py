"""The guest's disk: Debian, the files in root/, a kubelet, and the keys for ssh."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lab import cache, programs
from lab.guest import container, debian

HERE = Path(__file__).parent
ENABLED = ("systemd-networkd", "kubelet", "container-images")
MASKED = ("apt-daily", "apt-daily-upgrade", "dpkg-db-backup", "e2scrub_all", "fstrim")


@dataclass(frozen=True)
class Image:
    """What qemu boots. `key` is both the guest's host key and the one that logs in."""

    kernel: Path
    disk: Path
    key: Path


def node_programs() -> Path:
    """The directory that holds kubelet and kubeadm."""
    return programs.prefix(f"kubernetes-node={programs.KUBERNETES}") / "bin"


def build() -> Image:
    """The image, which is made again when anything that goes into it changes."""
    base = debian.tree()
    sources = [Path(__file__), Path(container.__file__), *sorted((HERE / "root").rglob("*"))]
    texts = [f"{path.relative_to(HERE)}\n{path.read_text()}" for path in sources if path.is_file()]
    recipe = "\n".join([str(base), str(node_programs()), *texts])

    def install(path: Path) -> None:
        path.mkdir()
        keygen = programs.tool("openssh", "ssh-keygen")
        _run(keygen, "-q", "-ted25519", "-N", "", "-Clab", "-f", path / "key")
        root = path / "root"
        _run("cp", "--archive", base, root)
        _customise(root, path / "key")
        mke2fs = programs.debian("e2fsprogs", "mke2fs")
        _run(mke2fs, "-q", "-text4", "-d", root, path / "disk", "4G")
        shutil.rmtree(root)

    built = cache.entry("guest-image", recipe, install)
    return Image(next(base.glob("boot/vmlinuz-*")), built / "disk", built / "key")


def _customise(root: Path, key: Path) -> None:
    # mmdebstrap copied in this machine's hostname and resolv.conf, which this replaces.
    _run("cp", "--recursive", "--remove-destination", f"{HERE}/root/.", root)
    for program in ("kubelet", "kubeadm"):
        shutil.copy(node_programs() / program, root / "usr/bin")
    (root / "opt/images.tar").write_bytes(container.archive(root / "bin/busybox"))
    shutil.copy(key, root / "etc/ssh/ssh_host_ed25519_key")
    for public in ("ssh_host_ed25519_key.pub", "authorized_keys"):
        shutil.copy(key.with_suffix(".pub"), root / "etc/ssh" / public)
    units = root / "etc/systemd/system"
    for service in (f"{name}.service" for name in ENABLED):
        (units / "multi-user.target.wants" / service).symlink_to(f"/lib/systemd/system/{service}")
    for timer in MASKED:
        (units / f"{timer}.timer").symlink_to("/dev/null")


def _run(*argv: str | Path) -> None:
    subprocess.run(argv, check=True)
