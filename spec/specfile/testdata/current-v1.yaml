kind: Current
etcd:
  healthy: true
  members:
    - address: 10.0.0.1
      id: 8e9e05c5
      name: cp-1
      learner: true
      in_sync: true
nodes:
  - id: cp-1
    address: 10.0.0.1
    ready: true
    updating: true
    commit: "1234567"
    booted: 2024-05-01T16:00:00Z
    software:
      swap:
        version: disabled
    firewall:
      public:
        masquerade: true
        interfaces:
          - eth0
        sources:
          - 10.0.0.0/8
        ports:
          - 22/tcp
        groups:
          - description: Web
    interfaces:
      vip:
        ips:
          - 192.0.2.10
    services:
      etcd:
        running: true
        healthy: true
        has_data: true
        image: etcd:3.6
        builtin:
          args:
            - --name=cp-1
          binds:
            - source: /a
              destination: /b
              read_only: true
              propagation: rshared
              selinux_label: z
        extra:
          env:
            GOGC: "50"
        config:
          dir: /data
    registration:
      labels:
        a: "1"
      annotations:
        b: "2"
      taints:
        - key: lane
          effect: NoExecute
  - id: empty
    software: {}
    firewall: {}
    interfaces: {}
    services: {}
    registration: {}
  - id: gone
    unreachable: true
    registration:
      missing: true
  - id: unknown
version: 1
