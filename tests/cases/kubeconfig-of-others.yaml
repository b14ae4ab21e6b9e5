# Kept by hand.
apiVersion: v1
kind: Config
current-context: work
preferences: {colors: true}
clusters:
  # The office.
  - name: shared
    cluster:
      server: https://office.example.org
      certificate-authority: certs/office.crt  # relative
      extensions:
        - name: vendor
          extension: {region: "0123", zones: [1, "no"], owner: Zoë}

users:
- name: shared
  user:
    token: s3cret
    x-unknown: [s3cret]
contexts:
- name: work
  context:
    cluster: shared
    user: shared
    namespace: web
- name: "yes"
  context: {cluster: shared, user: shared}
x-note: |
  Two lines,
  - and one like an item.
