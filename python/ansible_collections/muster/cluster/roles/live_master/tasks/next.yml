---
- name: Pass over {{ live_master_candidate }}
  ansible.builtin.set_fact:
    live_master_queue: "{{ live_master_queue[1:] }}"
    live_master_passed_over: >-
      {{ live_master_passed_over | combine({live_master_candidate: live_master_answer.msg}) }}

- name: Require another master
  ansible.builtin.assert:
    that: live_master_queue | length > 0
    fail_msg: >-
      No master has an API server that answers.
      {% for master, why in live_master_passed_over.items() %}{{ master }}: {{ why }} {% endfor %}
    quiet: true

- name: Try the next master
  ansible.builtin.include_tasks: attempt.yml
