#!/usr/bin/python
"""Stands where the installer's own module does, and fails any task that reaches it."""

from ansible.module_utils.basic import AnsibleModule

AnsibleModule({"resource": {}, "state": {}}).fail_json(msg="the decoy ran")
