# The invented cluster as it is: cp-3 has died, cp-4 is new, and the kubelets are old.
kind: Current
version: 1

x-control-plane: &control-plane
  ready: true
  services:
    etcd: {running: true, has_data: true, image: "etcd:3.5"}
    apiserver: {running: true, healthy: true, image: "apiserver:1.31"}

x-worker: &worker
  ready: true
  services:
    kubelet: {running: true, image: "kubelet:1.30"}

etcd:
  healthy: true
  members:
    - {address: 10.0.0.1, id: 8e9e05c52164694d, name: cp-1, in_sync: true}
    - {address: 10.0.0.2, id: 91bc3c398fb3c146, name: cp-2, in_sync: true}
    - {address: 10.0.0.3, id: fd422379fda50e48, name: cp-3}

nodes:
  - {<<: *control-plane, id: cp-1, registration: {labels: {zone: a}}}
  - {<<: *control-plane, id: cp-2, registration: {labels: {zone: b}}}
  - {id: cp-3, address: 10.0.0.3, unreachable: true}
  - {id: cp-4, ready: true, services: {}, registration: {labels: {zone: c}}}
  - {<<: *worker, id: gpu-1, registration: {labels: {zone: a, gpu: true}}}
  - {<<: *worker, id: gpu-2, registration: {labels: {zone: b, gpu: true}}}
  - {<<: *worker, id: web-1, registration: {labels: {zone: b, example.com/drain: done}}}
  - {<<: *worker, id: web-2, registration: {labels: {zone: c}}}
