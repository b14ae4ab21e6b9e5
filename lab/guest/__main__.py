"""`python -m lab.guest COMMAND...` runs a command in a network where a `Guest` can boot."""

import os
import sys

from lab import programs
from lab.guest import image, network
from lab.guest.machine import qemu

if os.getuid() != 0:
    sys.exit("The guest needs root, to build its image and to make a tap device.")

# Nothing can be downloaded from inside that network.
image.build()
qemu()
programs.ansible()
programs.kubectl()
programs.kubernetes("kube-apiserver")
programs.tool("etcd")
programs.tool("openssh", "ssh")

network.execute(sys.argv[1:])
