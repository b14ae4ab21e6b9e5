# The objects that the lines of docs/kubectl.md act on.
---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: shop}}
---
apiVersion: v1
kind: Node
metadata: {name: worker1, labels: {disk: hdd, kept: "1"}, annotations: {kept: "1"}}
spec:
  taints: [{key: spot, effect: NoSchedule}, {key: kept, effect: NoSchedule}]
---
{apiVersion: v1, kind: Node, metadata: {name: worker2}, spec: {unschedulable: true}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: shop, labels: {old: "1", tier: db, kept: "1"}}
data: {mode: slow, kept: "1"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kept: "1"}
      containers: [{name: app, image: "web:1", args: [serve]}, {name: proxy, image: "proxy:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  nodeName: worker1
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: "web:1"}]
---
apiVersion: v1
kind: Pod
metadata: {name: batch, namespace: shop}
spec:
  nodeName: worker1
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers: [{name: app, image: "batch:1"}]
  volumes: [{name: scratch, emptyDir: {}}]
