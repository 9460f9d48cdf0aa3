# How fast the invented cluster may change.
kind: Policy
version: 1

max_unavailable: 4
domains:
  - {target: meta.zone, max_unavailable: 1}
keep:
  - {at_least: 1, where: meta.gpu = true}
services:
  apiserver: {needs: [etcd], check_health: true, max_unavailable: 1}
  kubelet: {needs: [apiserver]}
