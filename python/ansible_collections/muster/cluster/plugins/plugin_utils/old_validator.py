"""ArgumentSpecValidator for Ansible 2.9, where only an AnsibleModule can check options."""

from __future__ import annotations

from copy import deepcopy
from types import SimpleNamespace
from typing import Any, NoReturn

from ansible.module_utils.basic import AnsibleModule


class _Checker(AnsibleModule):
    def __init__(self, spec: dict[str, Any], given: dict[str, Any]) -> None:
        self._given = deepcopy(given)
        super().__init__(spec, no_log=True)

    def _load_params(self) -> None:
        self.params = self._given

    def fail_json(self, msg: str, **_: Any) -> NoReturn:
        raise ValueError(msg)


class ArgumentSpecValidator:
    def __init__(self, spec: dict[str, Any]) -> None:
        self._spec = spec

    def validate(self, given: dict[str, Any]) -> SimpleNamespace:
        """Raises ValueError at the first fault, so what it returns has none."""
        checked = _Checker(self._spec, given).params
        return SimpleNamespace(error_messages=[], validated_parameters=checked)
