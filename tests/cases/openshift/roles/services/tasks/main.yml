---
# Every drop-in, called and read in the ways that openshift-ansible's roles do.
- oc_project:
    name: "{{ project }}"
    node_selector: ""

- oc_serviceaccount:
    name: agent
    namespace: "{{ project }}"
    image_pull_secrets: "{{ unset | default(omit) }}"
  register: account

- oc_clusterrole: "{{ cluster_role }}"
  vars:
    cluster_role:
      name: "{{ project }}"
      rules:
        - { apiGroups: [""], resources: [pods], verbs: [get] }

- oc_clusterrole: name={{ project }} state=list
  register: role

- oc_adm_policy_user:
    user: "system:serviceaccount:{{ project }}:{{ account.module_results.results.0.metadata.name }}"
    resource_kind: cluster-role
    resource_name: "{{ role.module_results.results.metadata.name }}"

- oc_adm_policy_group:
    group: "{{ item }}"
    namespace: "{{ project }}"
    resource_kind: role
    resource_name: view
  with_items: [ops, developers]

- oc_secret:
    name: token
    namespace: "{{ project }}"
    contents:
      - { path: /tmp/token, data: "{% raw %}{{ not a template }}{% endraw %}" }

- oc_secret: { state: list, name: token, namespace: "{{ project }}", decode: "yes" }
  register: token

- oc_configmap: { state: list, name: earlier, namespace: "{{ project }}" }
  register: earlier

- oc_service:
    name: agent
    namespace: "{{ project }}"
    labels: { app: agent }
    ports:
      - { port: "{{ 8000 + 80 }}" }
  register: service

- oc_label:
    state: add
    kind: namespace
    name: "{{ project }}"
    labels:
      - { key: monitored, value: "true" }

- oc_obj: { state: list, kind: svc, selector: app=agent, namespace: "{{ project }}" }
  register: services
  until: services.module_results.results[0]['items'] | count > 0

- assert:
    that:
      - token.module_results.decoded.token | length == 20
      - earlier.module_results.stderr is defined
      - earlier.module_results.results.0 == {}
      - services.module_results.results[0]['items'][0].spec.clusterIP == service.module_results.clusterip
