# The options and aliases of kubernetes.core 6, under the Muster plugins that take over from each.
connection: [kubeconfig, context, host, api_key, username, password, validate_certs, verify_ssl,
  ca_cert, ssl_ca_cert, client_cert, cert_file, client_key, key_file, proxy, no_proxy,
  proxy_headers, persist_config, impersonate_user, impersonate_groups]
k8s:
  renamed: [kube_apply, kube_patch, kube_delete]
  options: [kind, name, namespace, api_version, api, version, resource_definition, definition,
    inline, src, template, wait, wait_sleep, wait_timeout, wait_condition, merge_type, validate,
    append_hash, apply, delete_options, continue_on_error, state, force, label_selectors,
    generate_name, server_side_apply, delete_all, all, hidden_fields]
k8s_info:
  renamed: [kube_info, kube_wait]
  options: [kind, name, namespace, api_version, api, version, label_selectors, field_selectors,
    wait, wait_sleep, wait_timeout, wait_condition, hidden_fields, metadata_only]
k8s_json_patch:
  renamed: [kube_patch]
  options: [kind, name, namespace, api_version, api, version, patch, hidden_fields, wait,
    wait_sleep, wait_timeout, wait_condition]
k8s_scale:
  renamed: [kube_patch]
  options: [kind, name, namespace, api_version, api, version, resource_definition, definition,
    inline, src, replicas, current_replicas, resource_version, wait, wait_sleep, wait_timeout,
    label_selectors, continue_on_error]
k8s_taint:
  renamed: [kube_node]
  options: [name, state, taints, replace]
k8s_drain:
  renamed: [kube_node]
  options: [name, state, delete_options, pod_selectors, label_selectors]
lookup:
  renamed: [lookup]
  options: [kind, api_version, namespace, resource_name, label_selector, field_selector,
    resource_definition, src, cluster_info, include_uninitialized]
