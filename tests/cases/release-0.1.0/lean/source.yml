apiVersion: v1
kind: ConfigMap
metadata:
  name: source
data:
  kept: a
