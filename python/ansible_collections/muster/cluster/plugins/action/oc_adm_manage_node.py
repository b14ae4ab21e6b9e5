"""The drop-in for openshift-ansible's oc_adm_manage_node."""

from ..plugin_utils.dropins.openshift import OpenShiftAction


class ActionModule(OpenShiftAction):
    module = "oc_adm_manage_node"
