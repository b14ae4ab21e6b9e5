- name: Render
  ansible.builtin.template:
    src: addon.yml.j2
    dest: "{{ addon_dir }}/{{ item.file }}"
    mode: "0644"
  with_items:
    - {name: addon, type: ns, file: namespace.yml}
    - {name: addon, type: deploy, file: workload.yml}
  register: rendered
  run_once: true

- name: Ask
  kube:
    kubectl: "{{ bin_dir }}/kubectl"
    resource: namespace
    name: "{{ addon_namespace }}"
    state: exists

- name: Apply
  kube:
    name: "{{ item.item.name }}"
    namespace: "{{ addon_namespace }}"
    kubectl: "{{ bin_dir }}/kubectl"
    resource: "{{ item.item.type }}"
    filename: "{{ addon_dir }}/{{ item.item.file }}"
    state: "{{ item.changed | ternary('latest', 'present') }}"
    wait: true
  with_items: "{{ rendered.results }}"
  register: applied
  until: applied is succeeded
  retries: 4

- name: Remove what an older release left
  kube: kubectl={{ bin_dir }}/kubectl resource=ConfigMap name=legacy namespace={{ addon_namespace }} state=absent
