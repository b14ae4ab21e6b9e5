---
live_master_candidates: "{{ (groups | muster.cluster.cluster_groups).kube_control_plane }}"
live_master_avoid: "{{ ansible_play_batch }}"
live_master_timeout: 180
