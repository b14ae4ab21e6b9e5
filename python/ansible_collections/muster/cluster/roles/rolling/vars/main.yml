---
# Annotations. The first says that a Node's cordon is ours, and the second which job it has had.
rolling_cordon_mark: muster.cluster/rolling-cordon
rolling_done_mark: muster.cluster/rolling-done

rolling_nodes: "{{ rolling_listed.resources | default([]) }}"
rolling_node_name: "{{ hostvars[inventory_hostname] | muster.cluster.node_name(rolling_nodes) }}"
rolling_tasks_path: "{{ rolling_tasks | expanduser | realpath }}"
rolling_masters: "{{ (groups | muster.cluster.cluster_groups).kube_control_plane }}"
rolling_other_masters: "{{ rolling_masters | reject('eq', inventory_hostname) | list }}"

# The Node, as it was before this run touched it.
rolling_matches: >-
  {{ rolling_found.resources
     or rolling_nodes | selectattr('metadata.name', 'eq', rolling_node_name) | list }}
rolling_node: "{{ rolling_matches[0] }}"
rolling_marks: "{{ rolling_node.metadata.annotations | default({}) }}"
rolling_boot_id: "{{ rolling_node.status.nodeInfo.bootID | default('') }}"
# A mark outlives its cordon if someone lifts that by hand, so who set the field counts too.
rolling_cordoned_by_others: >-
  {{ rolling_node.metadata.managedFields | default([])
     | selectattr('fieldsV1.f:spec.f:unschedulable', 'defined')
     | rejectattr('manager', 'match', 'muster') | list | length > 0 }}
rolling_stays_cordoned: >-
  {{ rolling_node.spec.unschedulable | default(false)
     and (rolling_cordon_mark not in rolling_marks or rolling_cordoned_by_others) }}
