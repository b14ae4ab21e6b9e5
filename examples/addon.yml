---
# Run bringup.yml first. It makes the namespace.
- name: Keep an add-on as its manifests describe it
  hosts: kube_control_plane
  become: true
  gather_facts: false
  tasks:
    - name: Apply the dashboard
      muster.cluster.kube_apply:
        files: dashboard
        namespace: platform
        prune: dashboard
      register: dashboard

    - name: Show what changed
      ansible.builtin.debug:
        msg: "{{ dashboard.msg }}"
      when: dashboard is changed  # noqa: no-handler
