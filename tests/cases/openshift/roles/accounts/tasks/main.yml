---
- name: Create the account
  oc_serviceaccount:
    name: "{{ account }}"
    namespace: default
    state: present

- name: Go on with the role
  command: uname -n
