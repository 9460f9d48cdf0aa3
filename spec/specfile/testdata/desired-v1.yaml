kind: Desired
rules:
  owned:
    keys:
      - example.com/*
    services:
      - etcd
    interfaces:
      - vip*
  services:
    etcd:
      builtin:
        ignore:
          - --initial-*
          - "!--initial-tick*"
        unchangeable:
          - --runtime=*
      extra:
        ignore:
          - --initial-*
          - "!--initial-tick*"
        unchangeable:
          - --runtime=*
      defaults:
        pull: never
      unchangeable_config:
        - dir
  keep_open:
    - 22/tcp
  secrets:
    - "*.env.*"
nodes:
  - id: cp-1
    address: 10.0.0.1
    control_plane: true
    changes_allowed: true
    leave_repositories: true
    commit: "1234567"
    reboot_requested: 2024-05-01T10:00:00.5-05:00
    software:
      nginx:
        version: "1.10"
        config:
          blank first: "\na\n"
          block: |
            a {
            	b;
            }
          bytes: !!binary /wA=
          tab first: "\ta\nb"
          time: "1:30"
          word: "no"
    firewall:
      closed: {}
      public:
        masquerade: true
        interfaces:
          - eth0
        sources:
          - 10.0.0.0/8
        rules:
          etcd: 2379-2381/tcp
        groups:
          web:
            description: Web
            ports:
              - 80/tcp
    interfaces:
      vip:
        type: dummy
        ips:
          - 192.0.2.10
    services:
      etcd:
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
    labels:
      empty: ""
    annotations:
      note: größer
    taints:
      - key: lane
        value: fast
        effect: NoSchedule
  - id: bare
version: 1
