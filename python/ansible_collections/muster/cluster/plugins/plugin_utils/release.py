"""Which Ansible is running."""

from ansible.release import __version__

ANSIBLE_RELEASE = tuple(map(int, __version__.split(".")[:2]))
