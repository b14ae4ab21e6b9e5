"""`make demo`: the main job, on real servers and throwaway hosts."""

import json
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from lab.control_plane import ControlPlane
from lab.controller import Ansible
from lab.site import EXAMPLES, MASTERS, Site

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


def slim_an_add_on(site: Site, ansible: Ansible, copy: Path) -> None:
    """Install an add-on from a copy of the examples, edit its manifests, and apply it again."""
    playbook = shutil.copytree(EXAMPLES, copy) / "addon.yml"
    say("Running examples/addon.yml.")
    site.run(ansible, playbook, env=READABLE, echo=True)
    say("The same again, with one setting changed and the Service's file removed.")
    settings = copy / "files/dashboard/settings.yaml"
    settings.write_text(settings.read_text().replace("light", "dark"))
    (copy / "files/dashboard/node-port.yaml").unlink()
    site.run(ansible, playbook, env=READABLE, echo=True)
    if site.plane.get("service", "dashboard", "platform"):
        sys.exit("The Service should have been pruned.")


def break_and_diagnose(site: Site, ansible: Ansible, directory: Path) -> None:
    """Break two masters in different ways, and ask kube_doctor what is wrong."""
    say(
        "Now the second master gets back its old name and loses its API server, and the third\n"
        "    gets a kubeconfig from an earlier CA: ansible all -m muster.cluster.kube_doctor"
    )
    _, renamed, reused = site.hosts.values()
    renamed.run(f"{renamed.python} -c \"import socket; socket.sethostname('{MASTERS[1]}')\"")
    site.plane.servers[1].kill()
    earlier = ControlPlane(directory).config(site.plane.urls[2])
    reused.write("/etc/kubernetes/admin.conf", json.dumps(earlier))
    results = ansible.module("muster.cluster.kube_doctor", {}, site.hosts, check=False).hosts
    for name in site.hosts:
        print(f"\n{name}:", *results[name]["report"], sep="\n    ")
    if [results[name]["healthy"] for name in site.hosts] != [True, False, False]:
        sys.exit("Only the first master should have been healthy.")


def main() -> None:
    """Play each scene, and clean up however it ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="muster-demo-") as scratch, Site(Path(scratch)) as site:
        ansible = Ansible(Path(scratch, "ansible"))
        bring_up(site, ansible)
        run_again(site, ansible)
        slim_an_add_on(site, ansible, Path(scratch, "examples"))
        break_and_diagnose(site, ansible, Path(scratch, "earlier"))
    say("The servers and hosts are gone.")


if __name__ == "__main__":
    main()
