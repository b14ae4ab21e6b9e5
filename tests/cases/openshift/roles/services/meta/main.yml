---
dependencies:
  - role: lib_openshift
