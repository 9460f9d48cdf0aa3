# Each group makes a server add constraints. No count is above 0, so nothing runs.
job "implied" {
  group "signals" {
    count = 0
    task "t" {
      driver      = "raw_exec"
      kill_signal = "SIGTERM"
      config { command = "/bin/true" }
      template {
        data          = "x"
        destination   = "local/x"
        change_mode   = "signal"
        change_signal = "sigusr1"
      }
    }
  }

  group "nomad-service" {
    count = 0
    network {
      port "http" {}
    }
    service {
      provider = "nomad"
      port     = "http"
      check {
        type     = "tcp"
        interval = "10s"
        timeout  = "1s"
      }
    }
    task "t" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }

  group "consul-service" {
    count = 0
    service { name = "web" }
    task "t" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }

  group "secret" {
    count = 0
    task "t" {
      driver = "raw_exec"
      config { command = "/bin/true" }
      secret "s" {
        provider = "nomad"
        path     = "nomad/jobs"
      }
    }
  }

  group "bridge" {
    count = 0
    network { mode = "bridge" }
    task "t" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
}
