---
live_master_kubeconfig: "{{ muster_kubeconfig | default(openshift_kubeconfig_path) | default('') }}"

# `localhost` stands for the server that the controller's kubeconfig names.
live_master_all: "{{ (['localhost'] if live_master_kubeconfig else []) + live_master_candidates }}"
# The last choice comes first, so that a dead master delays only one batch.
live_master_preferred: >-
  {{ ([hostvars['localhost'].live_master_last | default('')] + live_master_all)
     | select('in', live_master_all) | unique | list }}
live_master_order: >-
  {{ live_master_preferred | reject('in', live_master_avoid) | list
     + live_master_preferred | select('in', live_master_avoid) | list }}
# Each master with its timeout: first all are asked once, and only then is any waited for.
live_master_attempts: >-
  {{ live_master_order | product([0]) | list
     + live_master_order | product([live_master_timeout | float / live_master_order | length])
       | selectattr(1) | list }}

# The attempt at the head of live_master_queue.
live_master_candidate: "{{ live_master_queue[0][0] }}"
live_master_delegate: "{{ 'localhost' if live_master_kubeconfig else live_master_candidate }}"
live_master_address: >-
  {{ hostvars[live_master_candidate].ansible_host | default(live_master_candidate)
     | regex_replace('^(.*:.*)$', '[\1]')
  }}:{{ hostvars[live_master_candidate].kube_apiserver_port | default(6443) }}
live_master_options: >-
  {{ {'kubeconfig': live_master_kubeconfig | expanduser | realpath}
     | combine({} if live_master_candidate == 'localhost' else {'server': live_master_address})
     if live_master_kubeconfig else hostvars[live_master_candidate].muster_connection | default({}) }}
