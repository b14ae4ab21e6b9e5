---
# Written for 0.1.0, so it must not be brought up to date. With `lean`, every field `extra` is left out.
- hosts: all
  gather_facts: false
  environment:
    KUBECONFIG: "{{ config }}"
  vars:
    ns: first-release
    data: "{{ {'kept': 'a'} if lean else {'kept': 'a', 'extra': 'b'} }}"
    literals: "--from-literal=kept=a {{ '' if lean else '--from-literal=extra=b' }}"
    edition: "{{ playbook_dir }}/{{ 'lean' if lean else 'full' }}"
  tasks:
    - name: project
      oc_project: {kubeconfig: "{{ config }}", name: "{{ ns }}", display_name: First}
    - name: wait
      muster.cluster.kube_wait:
        namespace: "{{ ns }}"
        service_accounts: []
        apis: [apps/v1]
    - name: present
      muster.cluster.kube_apply:
        namespace: "{{ ns }}"
        definition:
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: applied, labels: "{{ data }}"}, data: "{{ data }}"}
          - {apiVersion: v1, kind: Secret, metadata: {name: applied}, stringData: "{{ data }}"}
          - apiVersion: apps/v1
            kind: Deployment
            metadata: {name: applied}
            spec:
              selector: {matchLabels: {app: web}}
              paused: true
              template:
                metadata: {labels: {app: web}}
                spec:
                  nodeSelector: "{{ data }}"
                  containers:
                    - {name: web, image: web, env: "{{ data | dict2items(key_name='name') }}"}
    - name: src
      kube_apply: {namespace: "{{ ns }}", src: "{{ edition }}/source.yml", once: true}
    - name: created
      muster.cluster.kube_apply:
        namespace: "{{ ns }}"
        state: created
        definition: {apiVersion: v1, kind: Secret, metadata: {name: once}, stringData: "{{ data }}"}
    - name: absent
      muster.cluster.kube_apply:
        namespace: "{{ ns }}"
        state: "{{ 'absent' if lean else 'present' }}"
        wait: true
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: passing}}
    - name: create
      muster.cluster.kube_create:
        cmd: kubectl create configmap once -n {{ ns }} {{ literals }}
    - name: create and update
      muster.cluster.kube_create:
        cmd: kubectl create {{ item }} line -n {{ ns }} {{ literals }}
        update: true
      loop: [configmap, secret generic]
    - name: kube
      kube: {namespace: "{{ ns }}", filename: "{{ edition }}/kubespray.yml", state: latest}
    - name: kube exists
      kube: {namespace: "{{ ns }}", resource: configmap, name: kubespray, state: exists}
    - name: obj
      oc_obj:
        kubeconfig: "{{ config }}"
        namespace: "{{ ns }}"
        kind: ConfigMap
        name: obj
        content:
          path: /tmp/obj
          data: {apiVersion: v1, kind: ConfigMap, metadata: {name: obj}, data: "{{ data }}"}
    - name: configmap
      oc_configmap: {kubeconfig: "{{ config }}", namespace: "{{ ns }}", name: oc, from_literal: "{{ data }}"}
    - name: secret
      oc_secret:
        kubeconfig: "{{ config }}"
        namespace: "{{ ns }}"
        name: oc
        contents: "{{ data | dict2items(key_name='path', value_name='data') }}"
    - name: serviceaccount
      oc_serviceaccount: {kubeconfig: "{{ config }}", namespace: "{{ ns }}", name: oc, image_pull_secrets: [pull]}
    - name: service
      oc_service:
        kubeconfig: "{{ config }}"
        namespace: "{{ ns }}"
        name: oc
        clusterip: None
        selector: "{{ data }}"
        ports: [{name: web, port: 80, protocol: TCP, targetPort: 8080}]
    - name: label
      oc_label:
        kubeconfig: "{{ config }}"
        namespace: "{{ ns }}"
        kind: namespace
        name: "{{ ns }}"
        state: add
        labels: [{key: tier, value: first}]
    - name: clusterrole
      oc_clusterrole:
        kubeconfig: "{{ config }}"
        name: "{{ ns }}"
        rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
    - name: policy user
      oc_adm_policy_user:
        {kubeconfig: "{{ config }}", namespace: "{{ ns }}", resource_kind: role, resource_name: "{{ ns }}", user: dave}
    - name: policy group
      oc_adm_policy_group:
        {kubeconfig: "{{ config }}", namespace: "{{ ns }}", resource_kind: role, resource_name: "{{ ns }}", group: staff}
    - name: list
      oc_obj: {kubeconfig: "{{ config }}", namespace: "{{ ns }}", kind: configmap, name: once, state: list}
    - name: info
      muster.cluster.kube_info: {kind: cm, namespace: "{{ ns }}", label_selectors: [kept=a]}
    - name: refused
      muster.cluster.kube_apply:
        namespace: "{{ ns }}"
        definition: {apiVersion: v1, kind: ConfigMap, metadata: {name: Bad_Name}}
      ignore_errors: true
    - name: filter
      ansible.builtin.debug:
        msg: ["{{ 'VM_1.Example.org' | muster.cluster.dns1123 }}", "{{ 'a_b' is muster.cluster.dns1123 }}"]
