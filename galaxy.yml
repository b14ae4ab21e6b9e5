namespace: muster
name: cluster
version: 0.2.0
description: Bring up Kubernetes clusters. Name the hosts, wait in order, create once.
readme: README.md
authors:
  - Muster maintainers
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - kubernetes
  - kubespray
  - openshift
# Galaxy requires an address, and the project has no public one yet.
repository: https://muster.example/muster
