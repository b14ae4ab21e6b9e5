---
argument_specs:
  main:
    short_description: Choose a master whose API server answers
    version_added: 0.2.0
    author: Muster maintainers (@muster)
    description:
      - Sets C(live_master_host) to a master that Ansible can reach, whose API server is ready and
        accepts its credentials. C(live_master_connection) holds the connection options to use there.
      - If C(muster_kubeconfig) or C(openshift_kubeconfig_path) names a kubeconfig on the
        controller, the host is C(localhost).
    options:
      live_master_candidates:
        description: The masters, in the order to try them. The default is the inventory's.
        type: list
        elements: str
      live_master_avoid:
        description: Masters to try last. The default is the hosts of the play's current batch.
        type: list
        elements: str
      live_master_timeout:
        description: Seconds to wait in all, if no master answers at once.
        type: float
        default: 180
