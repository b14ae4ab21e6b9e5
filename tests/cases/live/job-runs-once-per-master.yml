# On three masters the Job runs once, and one host reports a change.
- hosts: all
  gather_facts: false
  serial: "{{ batch | default(0) }}"
  tasks:
    - name: A self-deleting Job, on every master
      muster.cluster.kube_apply:
        definition:
          apiVersion: batch/v1
          kind: Job
          metadata: {name: migrate}
          spec:
            ttlSecondsAfterFinished: 0
            template:
              spec:
                containers:
                  - {name: app, image: "registry.invalid/app:1"}
                restartPolicy: Never
        timeout: 90
        wait: true
