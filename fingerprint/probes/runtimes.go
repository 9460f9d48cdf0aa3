package probes

import "context"

// probeRuntimes reports the container runtimes that are installed. It looks in
// fixed places, as the search path differs between a shell and a service, and it
// neither runs nor calls any: whether one works is a matter for a health check.
func probeRuntimes(_ context.Context, m *survey) error {
	dirs, suffix := []string{
		"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin",
		"/opt/bin", "/opt/kata/bin", "/opt/homebrew/bin", "/snap/bin", "/run/current-system/sw/bin", "/var/lib/rancher/rke2/bin",
	}, ""
	if m.OS == "windows" {
		dirs, suffix = []string{"C:/Program Files/Docker", "C:/Program Files/containerd", "C:/Program Files/RedHat/Podman", "C:/Windows/System32"}, ".exe"
	}
	programs := map[string]string{
		"containerd": "containerd", "crio": "crio", "crun": "crun", "dockerd": "docker", "kata-runtime": "kata",
		"lxc-start": "lxc", "nvidia-container-runtime": "nvidia", "podman": "podman", "runc": "runc", "runsc": "gvisor",
	}
	var found []string
	for _, dir := range dirs {
		if !m.exists(dir) {
			continue
		}
		for program, name := range programs {
			if info := m.info(dir + "/" + program + suffix); info != nil && info.Mode().IsRegular() && (info.Mode()&0o111 != 0 || suffix != "") {
				found = append(found, name)
			}
		}
	}
	m.setList("container.runtimes", found)
	return nil
}
