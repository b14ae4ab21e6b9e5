apiVersion: v1
kind: ConfigMap
metadata:
  name: kubespray
data:
  kept: a
