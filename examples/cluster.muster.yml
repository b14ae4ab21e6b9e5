---
# ansible-playbook -i cluster.muster.yml bringup.yml
plugin: muster.cluster.nodes
inventory: hosts.ini
