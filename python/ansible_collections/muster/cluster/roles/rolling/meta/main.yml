---
galaxy_info:
  author: Muster maintainers
  description: Drain a node, service it, and put it back
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
dependencies: []
