---
- name: Stop after a failure
  ansible.builtin.import_tasks: stop.yml

- name: Begin the batch
  ansible.builtin.set_fact:
    rolling_unfinished: "{{ ansible_play_batch }}"
  delegate_to: localhost
  delegate_facts: true
  run_once: true  # noqa: run-once[task]

- name: Service each node
  ansible.builtin.import_role:
    name: muster.cluster.rolling

# ansible_play_batch no longer has the hosts that failed.
- name: End the batch
  ansible.builtin.set_fact:
    rolling_unfinished: >-
      {{ hostvars['localhost'].rolling_unfinished | reject('in', ansible_play_batch) | list }}
  delegate_to: localhost
  delegate_facts: true
  run_once: true  # noqa: run-once[task]
