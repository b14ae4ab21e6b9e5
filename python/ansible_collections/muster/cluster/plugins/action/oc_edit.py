"""The drop-in for openshift-ansible's oc_edit."""

from ..plugin_utils.dropins.openshift import OpenShiftAction


class ActionModule(OpenShiftAction):
    module = "oc_edit"
