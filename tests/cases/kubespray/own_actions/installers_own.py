"""An action plugin that only the installer's ansible.cfg leads to."""

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"msg": "still here"}
