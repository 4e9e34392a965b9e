//go:build linux

// Package nodes tests Perch on nodes that boot systemd and run a kubelet. Only `make test-nodes` runs it.
package nodes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sync/semaphore"

	"nodeperch.dev/perch/test/harness"
	"nodeperch.dev/perch/test/nodes/machine"
)

var (
	// host is nil unless `make test-nodes` runs the tests.
	host *machine.Host
	// room limits how many machines are up at a time.
	room *semaphore.Weighted
)

func TestMain(m *testing.M) {
	var err error
	switch nodes := os.Getenv("PERCH_NODES"); {
	case nodes == "":
	case machine.Isolated():
		err = prepareHost(nodes)
	default:
		var code int
		if code, err = machine.Isolate(); err == nil {
			os.Exit(code)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	harness.Main(m)
}

func prepareHost(nodes string) error {
	limit, err := strconv.ParseInt(nodes, 10, 64)
	if err != nil || limit < 2 {
		return fmt.Errorf("NODES is %q, but must be a number, and at least 2", nodes)
	}
	checkout, err := filepath.Abs("../..")
	if err != nil {
		return err
	}
	room = semaphore.NewWeighted(limit)
	host, err = machine.NewHost(context.Background(), machine.Sources{
		Debian: checkout + "/bin/nodes/debian.tar", Kubelet: checkout + "/bin/nodes/kubernetes/bin/kubelet",
		StandIn: checkout + "/bin/nodes/standin", PerchImage: checkout + "/dist/image",
	})
	return err
}
