#!/usr/bin/python
"""Stands where openshift-ansible's own module does, and like it looks and then creates."""

import os
import time

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"name": {}, "namespace": {}, "state": {}, "kubeconfig": {}})
account = os.path.join(os.environ["ACCOUNTS"], module.params["name"])
missing = not os.path.exists(account)
if missing:
    time.sleep(1)
    os.mkdir(account)
module.exit_json(changed=missing, ran="the role's own module")
