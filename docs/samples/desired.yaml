# An invented cluster of four nodes, as it should be.
kind: Desired

rules:
  owned:
    keys: ["example.com/*"]
  keep_open: [22/tcp]
  secrets: ["*_TOKEN"]

x-web: &web
  changes_allowed: true
  software:
    swap: {version: disabled}
    nginx:
      version: 1.26
      config:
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
    public:
      rules: {https: 443/tcp}

nodes:
  - id: web-1
    <<: *web
  - id: web-2
    <<: *web
  - id: store-1
    services:
      store:
        image: registry.example/store:3.6
        extra:
          args: [--cache=4GiB]
          env: {BACKUP_TOKEN: invented-new}
    labels: {example.com/role: store}
    taints:
      - {key: example.com/dedicated, value: store, effect: NoSchedule}
  - id: store-2
    changes_allowed: true
    reboot_requested: 2026-03-02T04:00:00Z
    software:
      kernel: {version: 6.12.9}

version: 1 # last, so that a file cut short is refused
