package main

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// overlay is the folder to build.
const overlay = "prod"

// The MCO renders at most 1.5 MiB for a pool, which about 1,150 of these configs fill. So more are spread over pools of this size.
const poolSize = 500

// repo is a kustomized repository: a base with a folder for each config, and an overlay that labels them all and patches one.
type repo struct{ configs int }

func (r repo) files() gitserver.Files {
	files := gitserver.Files{overlay + "/kustomization.yaml": fmt.Sprintf(`resources:
  - ../base
labels:
  - pairs:
      site: prod
patches:
  - target:
      name: %s
    patch: |
      - op: add
        path: /spec/kernelArguments
        value: [audit=1]
`, configName(0))}
	var base strings.Builder
	for i := range r.configs {
		fmt.Fprintf(&base, "  - %s\n", configName(i))
		files["base/"+configName(i)+"/kustomization.yaml"] = "resources:\n  - config.yaml\n"
		files[configPath(i)] = r.config(i, 0)
	}
	files["base/kustomization.yaml"] = "resources:\n" + base.String()
	return files
}

// edit gives one config's file other contents. Editions count from 1.
func (r repo) edit(i, edition int) gitserver.Files {
	return gitserver.Files{configPath(i): r.config(i, edition)}
}

func configName(i int) string { return fmt.Sprintf("50-site-%04d", i) }

func configPath(i int) string { return "base/" + configName(i) + "/config.yaml" }

// config has one file of about 800 bytes, and one unit.
func (r repo) config(i, edition int) string {
	role := machineconfig.Worker
	if r.configs > poolSize {
		role = fmt.Sprint("site-", i/poolSize)
	}
	random := rand.New(rand.NewPCG(uint64(i), uint64(edition)))
	var settings []byte
	for key := range 24 {
		settings = fmt.Appendf(settings, "key%d = %016x%08x\n", key, random.Uint64(), random.Uint32())
	}
	return fmt.Sprintf(`apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: %[1]s
  labels:
    machineconfiguration.openshift.io/role: %[2]s
spec:
  config:
    ignition:
      version: 3.4.0
    storage:
      files:
        - path: /etc/site/%[1]s.conf
          mode: 0644
          overwrite: true
          contents:
            source: data:text/plain;charset=utf-8;base64,%[3]s
    systemd:
      units:
        - name: site-%[1]s.service
          enabled: true
          contents: |
            [Service]
            Type=oneshot
            ExecStart=/usr/bin/cat /etc/site/%[1]s.conf
            [Install]
            WantedBy=multi-user.target
`, configName(i), role, base64.StdEncoding.EncodeToString(settings))
}

// checkOut writes layers of files into a new folder, and returns the overlay's path.
func (b *bench) checkOut(layers ...gitserver.Files) (string, error) {
	root, err := os.MkdirTemp(b.dir, "repo-")
	if err != nil {
		return "", err
	}
	for _, files := range append(layers, gitserver.Files{".git/HEAD": "ref: refs/heads/main\n"}) {
		if err := files.Write(root); err != nil {
			return "", err
		}
	}
	return filepath.Join(root, overlay), nil
}
