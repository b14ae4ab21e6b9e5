# GNU General Public License v3.0 or later (see LICENSE)
"""What Ansible features the modules support."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  action:
    description: Has an action plugin, so part of the work happens on the controller.
    support: full
  async:
    description: Can run in the background with the C(async) keyword.
    support: full
  check_mode:
    description: Can run in check mode and predict its changes without making them.
    support: full
  platform:
    description: The hosts that it runs on.
    support: N/A
    platforms: posix
    details: Linux with glibc 2.17 and Python 3.6, or later.
"""

    DIFF = r"""
options: {}
attributes:
  diff_mode:
    description: Shows what changed, or in check mode what would.
    support: full
"""

    READ_ONLY = r"""
options: {}
attributes:
  diff_mode:
    description: Shows what changed, or in check mode what would.
    support: N/A
    details: This module changes nothing.
"""
