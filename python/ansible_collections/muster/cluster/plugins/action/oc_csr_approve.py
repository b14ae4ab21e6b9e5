"""The drop-in for openshift-ansible's oc_csr_approve."""

from ..plugin_utils.dropins.openshift import OpenShiftAction


class ActionModule(OpenShiftAction):
    module = "oc_csr_approve"
    connection_options = OpenShiftAction.connection_options | {"oc_bin", "oc_conf"}
