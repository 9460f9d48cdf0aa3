# What the nodes of desired.yaml report. It is invented too.
kind: Current

nodes:
  - id: web-1
    ready: true
    software:
      swap: {version: disabled}
      sshd: {version: 9.6p1} # not desired, so not drift
      nginx:
        version: 1.26
        config:
          # Only the blanks differ, so this is not drift either.
          nginx.conf: |
            stream {
                upstream api {
                    server 10.0.1.11:6443;
                    server 10.0.1.12:6443;
                }

                server {
                    listen 443;
                    proxy_pass api;
                }
            }
    firewall:
      public: {ports: [22/tcp, 443/tcp]}
    registration: {}

  - id: web-2
    software:
      swap: {version: enabled}
      nginx:
        version: 1.26
        config:
          nginx.conf: |
            stream {
              upstream api {
                server 10.0.11.1:6443;
                server 10.0.1.12:6443;
              }
              server {
                listen 443;
                proxy_pass api;
              }
            }
    firewall:
      public: {ports: [22/tcp, 8080/tcp]}
    registration: {}

  - id: store-1
    ready: true
    services:
      store:
        running: true
        image: registry.example/store:3.5
        extra:
          args: [--cache=4GiB]
          env: {BACKUP_TOKEN: invented-old}
    registration:
      labels: {example.com/role: store, example.com/canary: true, kubernetes.io/os: linux}

  - id: store-2 # its software was not examined
    booted: 2026-03-01T09:30:00Z
    registration: {}

version: 1 # last, so that a file cut short is refused
