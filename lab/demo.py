"""`make demo`: the main job, on real servers and throwaway hosts."""

import signal
import sys
import tempfile
from pathlib import Path

from lab.controller import Ansible
from lab.site import Site

READABLE = {"ANSIBLE_CALLBACK_RESULT_FORMAT": "yaml", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "0"}


def say(text: str) -> None:
    """Print a line of narration, set apart from Ansible's output."""
    print(f"\n==> {text}", flush=True)


def bring_up(site: Site, ansible: Ansible) -> None:
    """Run the playbook against servers that are still starting."""
    say(f"Three throwaway hosts are up, named {', '.join(site.names())}.")
    say(
        "Running examples/bringup.yml. As under a kubelet, etcd, three API servers and a\n"
        "    controller-manager start only once the names are valid."
    )
    site.start_once(lambda host: "_" not in host.path("/etc/hostname").read_text())
    run = site.run(ansible, "bringup.yml", env=READABLE, echo=True)
    writers = run.changed("Create the deployer's account")
    say(f"The hosts are now named {', '.join(site.names())}. The API servers' audit logs say:")
    for write in site.plane.writes():
        target, status = write["objectRef"], write["responseStatus"]["code"]
        print(f"    server {write['server'] + 1}: {status} {target['resource']}/{target['name']}")
    if len(writers) != 1:
        sys.exit(f"One master should have written, but these did: {writers}")


def run_again(site: Site, ansible: Ansible) -> None:
    """Show that a second run changes nothing."""
    say("The same playbook again.")
    before = site.plane.writes()
    changed = site.run(ansible, "bringup.yml", env=READABLE, echo=True).changed()
    if changed or site.plane.writes() != before:
        sys.exit(f"The second run should have changed nothing: {changed}")
    say("Nothing changed, and nothing was written.")


def main() -> None:
    """Play each scene, and clean up however it ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="muster-demo-") as scratch, Site(Path(scratch)) as site:
        ansible = Ansible(Path(scratch, "ansible"))
        bring_up(site, ansible)
        run_again(site, ansible)
    say("The servers and hosts are gone.")


if __name__ == "__main__":
    main()
