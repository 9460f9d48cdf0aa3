# An invented cluster as it should be: cp-4 replaces cp-3, and the kubelet goes to 1.31.
kind: Desired
version: 1

rules:
  owned:
    keys: ["example.com/*"]
    services: [etcd, apiserver, kubelet]
  services:
    etcd:
      builtin: {ignore: ["--initial-*"]}

x-control-plane: &control-plane
  control_plane: true
  changes_allowed: true
  services:
    etcd: {image: "etcd:3.5"}
    apiserver: {image: "apiserver:1.31"}

x-worker: &worker
  changes_allowed: true
  services:
    kubelet: {image: "kubelet:1.31"}

nodes:
  - {<<: *control-plane, id: cp-1, address: 10.0.0.1, labels: {zone: a}}
  - {<<: *control-plane, id: cp-2, address: 10.0.0.2, labels: {zone: b}}
  - {<<: *control-plane, id: cp-4, address: 10.0.0.4, labels: {zone: c}}
  - {<<: *worker, id: gpu-1, labels: {zone: a, gpu: true}}
  - {<<: *worker, id: gpu-2, labels: {zone: b, gpu: true}}
  - {<<: *worker, id: web-1, labels: {zone: b}}
  - {<<: *worker, id: web-2, labels: {zone: c}}
