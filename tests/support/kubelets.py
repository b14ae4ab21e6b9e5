"""Scripts that play a kubelet, systemctl and journalctl on a throwaway host."""

import json

from lab.process import wait_until

SYSTEMCTL = """
[ "$1" = show ] || exit 1
shift 2
gap=
for unit; do
  printf "$gap"; gap='\\n'
  cat "/run/units/$unit" 2>/dev/null ||
    printf 'NRestarts=0\\nLoadState=not-found\\nActiveState=inactive\\nSubState=dead\\n'
done
"""
JOURNALCTL = 'cat "/run/units/$2.log"'


def unit(host, name, state, log="", restarts=0, enabled=True):
    """A unit whose `state` is its ActiveState and SubState, such as `active/running`."""
    host.install("systemctl", SYSTEMCTL)
    host.install("journalctl", JOURNALCTL)
    active, sub = state.split("/")
    host.write(
        f"/run/units/{name}",
        f"NRestarts={restarts}\nLoadState=loaded\nActiveState={active}\nSubState={sub}\n"
        f"UnitFileState={'enabled' if enabled else 'disabled'}\n",
    )
    host.write(f"/run/units/{name}.log", log)


def start(host, flags=""):
    """Runs a process called kubelet until the host goes."""
    host.install("kubelet", "touch /run/started; sleep 600")
    host.run(f"setsid kubelet {flags} </dev/null >/dev/null 2>&1 &")
    wait_until(host.path("/run/started").exists, "the kubelet")


def start_k3s(host):
    """k3s leaves only its verb on its command line, in one string with the program."""
    host.run("""setsid bash -c 'exec -a "/usr/local/bin/k3s agent" sleep 600' >/dev/null 2>&1 &""")
    wait_until(lambda: "k3s agent\0" in host.run("cat /proc/[0-9]*/cmdline; true"), "k3s")


def credential(cluster, node, **options):
    user = f"system:node:{node}"
    return cluster.ca.issue(user, groups=["system:nodes"], usages=["client"], **options)


def join(host, cluster, node, path="/etc/kubernetes/kubelet.conf"):
    host.write(path, json.dumps(cluster.config(user=credential(cluster, node))))
