---
argument_specs:
  main:
    short_description: Drain a node, service it, and put it back
    version_added: 0.2.0
    author: Muster maintainers (@muster)
    description:
      - What the playbook C(muster.cluster.rolling) does to each node.
      - A master is drained only while the other masters and etcd are healthy.
    options:
      rolling_tasks:
        description:
          - A file of tasks to run on each drained node. A relative path starts at the directory
            that Ansible was started in.
        type: str
      rolling_reboot:
        description: Reboot each drained node, after O(rolling_tasks).
        type: bool
        default: false
      rolling_reboot_command:
        description: The C(reboot_command) of M(ansible.builtin.reboot).
        type: str
      rolling_boot_time_command:
        description: The C(boot_time_command) of M(ansible.builtin.reboot).
        type: str
      rolling_job:
        description:
          - The name under which finished Nodes are remembered until a run reaches its end.
          - The default is made of the file name of O(rolling_tasks), and of O(rolling_reboot).
        type: str
      rolling_drain:
        description: Options of M(muster.cluster.kube_node) for the drain.
        type: dict
        options:
          force:
            description: Also remove pods that have no controller.
            type: bool
          delete_emptydir_data:
            description: Also remove pods that have emptyDir data.
            type: bool
          grace_period:
            description: Seconds that each pod has to stop.
            type: int
          disable_eviction:
            description: Delete pods, whatever their disruption budgets say.
            type: bool
          pod_selectors:
            description: Remove only the pods that match these label selectors.
            type: list
            elements: str
          timeout:
            description: Seconds for the drain, if not O(rolling_timeout).
            type: float
      rolling_timeout:
        description: Seconds for each step, such as the drain, the reboot and each wait.
        type: int
        default: 600
      rolling_etcd:
        description:
          - The option C(etcd) of M(muster.cluster.kube_wait), for an etcd that the masters' own
            files do not name.
        type: dict
