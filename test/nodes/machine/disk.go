//go:build linux

package machine

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// osFiles are what a node has beside Debian's packages.
//
//go:embed os
var osFiles embed.FS

// template is the disk that each machine gets a copy of.
const template = scratch + "/template"

func writeTemplate(ctx context.Context, sources Sources) error {
	if err := os.CopyFS(scratch, osFiles); err != nil {
		return err
	}
	return runAll(ctx,
		[]string{"mkdir", template},
		[]string{"tar", "--extract", "--file", sources.Debian, "--directory", template, "--numeric-owner", "--exclude=./dev/*"},
		[]string{"cp", "--recursive", "--no-target-directory", scratch + "/os", template},
		[]string{"install", sources.StandIn, template + "/usr/bin/rpm-ostree"},
		[]string{"install", sources.Kubelet, template + "/usr/bin/kubelet"},
		// As on CoreOS, /usr is read-only but for /usr/local, and /usr/etc has the defaults of /etc.
		[]string{"mv", template + "/usr/local", template + "/var/usrlocal"},
		[]string{"ln", "--symbolic", "../var/usrlocal", template + "/usr/local"},
		[]string{"cp", "--recursive", scratch + "/os/etc", template + "/usr/etc"},
		// None of Debian's services starts unless the preset names it.
		[]string{"rm", "--recursive", template + "/etc/systemd/system", template + "/etc/init.d", template + "/etc/resolv.conf"},
		[]string{"systemctl", "--root", template, "preset-all"},
		[]string{"systemctl", "--root", template, "set-default", "multi-user.target"},
		// All machines share the files of /usr, through hard links.
		[]string{"mv", template + "/usr", scratch},
	)
}

// install gives the machine a disk with an operating system, on which the kubelet has its credentials.
func (m *Machine) install(ctx context.Context, kubeconfig []byte) error {
	err := runAll(ctx,
		[]string{"mkdir", filepath.Dir(m.disk)},
		[]string{"cp", "--archive", template, m.disk},
		[]string{"cp", "--archive", "--link", scratch + "/usr", m.disk},
	)
	if err != nil {
		return err
	}
	id := make([]byte, 16)
	_, _ = rand.Read(id) // It never fails.
	for path, contents := range map[string]string{
		"/etc/hostname":               m.Name + "\n",
		"/etc/machine-id":             fmt.Sprintf("%x\n", id),
		"/etc/node.env":               fmt.Sprintf("NODE_IP=%[1]s\nNODE_CIDR=%[1]s/24\n", m.Address),
		"/var/lib/kubelet/kubeconfig": string(kubeconfig),
		bootArguments:                 "rw\n",
	} {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(m.disk+path), 0o755), os.WriteFile(m.disk+path, []byte(contents), 0o644))
	}
	return err
}

// The stand-in for rpm-ostree keeps kernel arguments in these files.
const (
	bootArguments   = "/boot/kernel-arguments"
	stagedArguments = "/run/staged-kernel-arguments"
)

// KernelArguments implements simulator.Machine.
func (m *Machine) KernelArguments(context.Context) ([]string, error) {
	line, err := os.ReadFile(m.disk + stagedArguments)
	if errors.Is(err, os.ErrNotExist) {
		line, err = os.ReadFile(m.disk + bootArguments)
	}
	return strings.Fields(string(line)), err
}

// SetKernelArguments implements simulator.Machine.
func (m *Machine) SetKernelArguments(_ context.Context, arguments []string) error {
	path := stagedArguments
	if m.Boots() == 0 {
		path = bootArguments
	}
	return os.WriteFile(m.disk+path, []byte(strings.Join(arguments, " ")+"\n"), 0o644)
}
