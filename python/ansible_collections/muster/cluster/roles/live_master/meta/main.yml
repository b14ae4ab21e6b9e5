---
galaxy_info:
  author: Muster maintainers
  description: Choose a master whose API server answers
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  platforms:
    - name: GenericLinux
      versions: [all]
allow_duplicates: true
dependencies: []
