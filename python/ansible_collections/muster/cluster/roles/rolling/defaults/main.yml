---
rolling_tasks: ""
rolling_reboot: false
rolling_job: "{{ ([rolling_tasks | basename] | select | list + (['reboot'] if rolling_reboot | bool else [])) | join(', ') }}"
rolling_drain: {}
rolling_timeout: 600
rolling_etcd: {}
