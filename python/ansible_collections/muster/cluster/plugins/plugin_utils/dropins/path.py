"""The `muster-library` command. It needs only the standard library, not Ansible."""

from __future__ import annotations

import argparse
import configparser
import os
import stat
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[3] / "library"
COLLECTIONS = LIBRARY.parents[3]
USAGE = """\
Print the directory of Muster's drop-in modules. To turn them on, run this in the directory where
you run Ansible: export ANSIBLE_ACTION_PLUGINS=$(muster-library). That variable replaces Ansible's
own setting, so any other directories of action plugins that are in use are printed too.
"""


def _expand(path: str, base: Path) -> Path:
    path = os.path.expanduser(os.path.expandvars(path.replace("{{CWD}}", os.getcwd())))
    return Path(os.path.normpath(base / path))


def _configuration() -> Path | None:
    """The one ansible.cfg that Ansible would read."""
    here = Path.cwd()
    places = []
    if "ANSIBLE_CONFIG" in os.environ:
        named = _expand(os.environ["ANSIBLE_CONFIG"], here)
        places.append(named / "ansible.cfg" if named.is_dir() else named)
    if not here.stat().st_mode & stat.S_IWOTH:
        places.append(here / "ansible.cfg")
    places += [_expand("~/.ansible.cfg", here), Path("/etc/ansible/ansible.cfg")]
    return next((place for place in places if os.access(place, os.R_OK)), None)


def _in_use() -> list[Path]:
    """The directories in which Ansible looks for action plugins today."""
    listed, base = os.environ.get("ANSIBLE_ACTION_PLUGINS"), Path.cwd()
    home = os.environ.get("ANSIBLE_HOME")
    file = _configuration()
    if file and not listed:
        settings = configparser.RawConfigParser(inline_comment_prefixes=(";",))
        try:
            settings.read_string(file.read_text("utf-8-sig", "surrogateescape"), str(file))
        except (configparser.Error, OSError) as error:
            raise SystemExit(f"muster-library: cannot read {file}: {error}") from None
        listed, base = settings.get("defaults", "action_plugins", fallback=None), file.parent
        home = home or settings.get("defaults", "home", fallback=None)
    if listed:
        return [_expand(path, base) for path in listed.strip("\"'").split(os.pathsep) if path]
    defaults = (f"{home or '~/.ansible'}/plugins/action", "/usr/share/ansible/plugins/action")
    return [path for path in (_expand(path, base) for path in defaults) if path.is_dir()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="muster-library", description=USAGE)
    parser.add_argument(
        "--collections",
        action="store_true",
        help="print instead the collections path under which ansible-doc finds Muster's pages",
    )
    paths = [COLLECTIONS] if parser.parse_args().collections else [LIBRARY, *_in_use()]
    print(os.pathsep.join(dict.fromkeys(map(str, paths))))


if __name__ == "__main__":
    main()
