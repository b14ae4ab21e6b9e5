"""A real node: Debian under qemu, with systemd, cloud-init, containerd and a kubelet."""
