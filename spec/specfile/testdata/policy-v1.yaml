kind: Policy
max_unavailable: 2
max_unavailable_percent: 10
domains:
  - target: meta.zone
    max_unavailable: 1
keep:
  - at_least: 2
    where: meta.gpu is_set
canary: meta.canary = true
services:
  api:
    needs:
      - etcd
    after:
      - proxy
    check_health: true
    max_unavailable: 0
allow_etcd_outage: true
version: 1
