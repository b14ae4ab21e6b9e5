# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: nodes
short_description: One inventory for kubespray, openshift-ansible and Muster
description:
  - Reads a cluster's live Nodes, an installer's inventory or an RKE file. The plugin's own file
    must have a name that ends in C(muster.yml) or C(muster.yaml), and paths are relative to it.
  - Gives the groups C(kube_control_plane), C(kube_node), C(etcd), C(k8s_cluster), C(masters),
    C(nodes) and C(OSEv3), and each host's C(kube_node_name).
  - Reports all mistakes in the source at once, and then adds no hosts.
  - The connection options and the cache apply to O(kubeconfig). Files are always read afresh.
version_added: 0.1.0
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
  - muster.cluster.connection
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [muster.cluster.nodes]
  rke:
    description: The path of an RKE C(cluster.yml).
    type: str
  inventory:
    description:
      - The path of an inventory, in INI or YAML, or of a directory of such files. Its groups,
        variables, C(group_vars) and C(host_vars) all keep working.
      - The groups of kubespray, openshift-ansible, k3s-ansible and the RKE2 roles of Rancher
        Government and lablabs are understood. For others, give O(roles).
    type: str
  roles:
    description:
      - Further groups of O(inventory) that have a role. The keys are C(control_plane), C(worker)
        and C(etcd), and each takes a group's name or a list of names.
      - With C(etcd), no master is assumed to run etcd.
    type: raw
    version_added: 0.2.0
  kubeconfig:
    description: The path of a kubeconfig, or a list of paths, whose cluster's Nodes are listed.
    type: raw
  address_types:
    description: The types of Node address to take C(ansible_host) from, best first.
    type: list
    elements: str
    choices: [InternalIP, ExternalIP, InternalDNS, ExternalDNS, Hostname]
    default: [InternalIP, ExternalIP, InternalDNS, ExternalDNS, Hostname]
  label_selectors:
    description: List only the Nodes that match all of these, control plane or not.
    type: list
    elements: str
    default: []
  timeout:
    description: Seconds for listing the Nodes. A server that is down is not waited for.
    type: float
    default: 30
  require_control_plane:
    description: Whether a source without a control plane is a mistake. A hosted cluster has none.
    type: bool
    default: true
"""

EXAMPLES = r"""
# site.muster.yml
plugin: muster.cluster.nodes
inventory: kubespray/hosts.ini

---
# own.muster.yml
plugin: muster.cluster.nodes
inventory: hosts.ini
roles:
  control_plane: controllers
  worker: [compute, gpu]
  etcd: controllers

---
# rke.muster.yml
plugin: muster.cluster.nodes
rke: cluster.yml

---
# live.muster.yml
plugin: muster.cluster.nodes
kubeconfig: ~/.kube/config
address_types: [ExternalIP, InternalIP]
compose:
  ansible_user: "'core'"
groups:
  not_ready: not kube_node_ready
keyed_groups:
  - key: kube_node_architecture
    prefix: arch
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/ansible-inventory
"""

import hashlib
import json
import os
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable

from ..plugin_utils.failure import Failure, Result
from ..plugin_utils.inventory.draft import Draft
from ..plugin_utils.inventory.installer import InstallerInventory
from ..plugin_utils.transport import libraries

SOURCES = ("rke", "inventory", "kubeconfig")
PEM_OPTIONS = ("ca_cert", "client_cert", "client_key")
PLAIN_OPTIONS = ("context", "server", "token", "validate_certs", "tls_server_name", "timeout")
# Those that a message may quote.
QUOTED_OPTIONS = ("rke", "inventory", "context", "server", "tls_server_name", "label_selectors")


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "muster.cluster.nodes"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith(("muster.yml", "muster.yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        self._path = os.path.abspath(path)
        draft = Draft(self._path, inventory)
        super().parse(draft.inventory, loader, path)
        try:
            self._fill(draft, self._source(self._read_config_data(path)), cache)
        except Failure as failure:
            raise AnsibleParserError(_report(failure.result)) from None
        draft.publish()

    def _source(self, config: dict[str, Any]) -> str:
        given = [source for source in SOURCES if config.get(source)]
        if len(given) != 1:
            found = " and ".join(given) or "none"
            msg = f"{self._path}: give one of rke, inventory and kubeconfig. It has {found}."
            raise Failure("invalid_arguments", msg, "Use one file for each source.")
        if config.get("roles") and given != ["inventory"]:
            msg = f"{self._path}: roles goes only with inventory."
            raise Failure("invalid_arguments", msg, "Leave it out: this source has its own roles.")
        for key in config:
            if not self.has_option(key):
                self.display.warning(f"{self._path}: {key} is not an option of {self.NAME}.")
        return given[0]

    def _fill(self, draft: Draft, source: str, cache: bool) -> None:
        request = {"require_control_plane": self.get_option("require_control_plane")}
        libraries.call("refuse_misplaced", {name: self.get_option(name) for name in QUOTED_OPTIONS})
        files = None
        if source == "kubeconfig":
            described = self._live(request, cache)
        elif source == "rke":
            request["path"] = self._beside(self.get_option("rke"))
            described = libraries.call("inventory_rke", request)["value"]
        else:
            path = self._beside(self.get_option("inventory"))
            files = InstallerInventory(path, self._path, draft, self.loader)
            described = files.describe(request, self.get_option("roles"))
        draft.add(described)
        self._construct(draft, files)
        for warning in described["warnings"]:
            self.display.warning(warning)
        if files:
            files.keep_vars_directories()

    def _beside(self, path: str) -> str:
        return os.path.normpath(os.path.join(os.path.dirname(self._path), os.path.expanduser(path)))

    def _connection(self) -> dict[str, Any]:
        options = {name: self.get_option(name) for name in (*PLAIN_OPTIONS, *PEM_OPTIONS)}
        for name in PEM_OPTIONS:
            if options[name] and _is_path(options[name]):
                options[name] = self._beside(options[name])
        given = self.get_option("kubeconfig")
        if isinstance(given, str) and _is_path(given):
            given = given.split(os.pathsep)
        if isinstance(given, list):
            paths = [str(path) for path in given if path]
            given = [self._beside(path) if _is_path(path) else path for path in paths]
        options["kubeconfig"] = given
        return {name: value for name, value in options.items() if value is not None}

    def _live(self, request: dict[str, Any], may_read_cache: bool) -> Result:
        request["connection"] = self._connection()
        request.update({key: self.get_option(key) for key in ("address_types", "label_selectors")})
        # With the options in the key, an edit to this file is never answered from the cache.
        asked = hashlib.sha256(libraries.encode(request).encode()).hexdigest()[:12]
        key = f"{self.get_cache_key(self._path)}_{asked}"
        cached = self._cache.get(key) if self.get_option("cache") and may_read_cache else None
        answer = json.loads(cached["json"]) if cached else libraries.call("inventory_live", request)
        if self.get_option("cache") and not cached:
            # As text, which no cache plugin will look into for Ansible's own types.
            self._cache[key] = {"json": json.dumps(answer)}
        return dict(answer["value"])

    def _construct(self, draft: Draft, files: InstallerInventory | None) -> None:
        compose, groups, keyed = map(self.get_option, ("compose", "groups", "keyed_groups"))
        if not (compose or groups or keyed):
            return
        strict = self.get_option("strict")
        for name, host in draft.inventory.hosts.items():
            variables = files.variables(host) if files else host.get_vars()
            self._set_composite_vars(compose, variables, name, strict)
            variables.update({key: host.vars[key] for key in compose or () if key in host.vars})
            self._add_host_to_composed_groups(groups, variables, name, strict, False)
            self._add_host_to_keyed_groups(keyed, variables, name, strict, False)


def _is_path(value: str) -> bool:
    """Anything else goes to the core as it is, to be read as content or refused unquoted."""
    return bool(libraries.call("is_path", value)["value"])


def _report(failure: Result) -> str:
    problems = failure.get("problems") or [failure]
    lines = [f"{problem['cause']}: {problem['msg']} {problem['fix']}" for problem in problems]
    if "problems" in failure:
        count = f"{len(lines)} mistakes" if len(lines) > 1 else "a mistake"
        lines.insert(0, f"invalid_inventory: no hosts were added, because of {count}:")
    return "\n".join(lines)
