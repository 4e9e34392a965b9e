package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// process is a running `perch controller`.
type process struct {
	command *exec.Cmd
	log     bytes.Buffer
}

// startController runs it with the Deployment's flags and GOGC, and its ServiceAccount's rights.
func (r *testbed) startController(environment ...string) error {
	p := &process{command: exec.Command(r.perch, "controller", "--kubeconfig", r.ControllerKubeconfig,
		fmt.Sprint("--leader-elect=", !r.noLease), "--metrics-address=127.0.0.1:0", "--health-address=127.0.0.1:0", "--webhook-address=127.0.0.1:0")}
	p.command.Env = append([]string{"PERCH_IMAGE=registry.example.com/perch", "GOGC=50"}, environment...)
	p.command.Stderr = &p.log
	r.controller = p
	return p.command.Start()
}

// stop ends the process, unless that was done before.
func (p *process) stop(showLog bool) (err error) {
	if p.command.Process != nil && p.command.ProcessState == nil {
		err = errors.Join(p.command.Process.Signal(syscall.SIGTERM), p.command.Wait())
	}
	if showLog || err != nil {
		fmt.Fprintf(os.Stderr, "the end of the controller's log:\n%s", tail(p.log.Bytes()))
	}
	return err
}

func tail(log []byte) []byte { return log[max(0, len(log)-4000):] }

// footprint is the most memory that the controller has had resident.
type footprint struct {
	// alone is the kernel's high-water mark for the process.
	alone mebibytes
	// together adds its kustomize children. They run the same binary, and a page that they share with it counts once.
	together mebibytes
	// binary is how much of either is the mapped binary, which the kernel can drop and read again.
	binary mebibytes
}

func (f footprint) String() string {
	return fmt.Sprintf("the controller alone has %s, of which %s is the binary", f.alone, f.binary)
}

func inMebibytes(size uint64) mebibytes { return mebibytes(size) / (1 << 20) }

// footprintOf samples the controller and its children while something is done.
func (p *process) footprintOf(ctx context.Context, do func() error) (footprint, error) {
	controller, err := procfs.NewProc(p.command.Process.Pid)
	if err != nil {
		return footprint{}, err
	}
	done := make(chan error, 1)
	go func() { done <- do() }()
	var most, mostOfChildren uint64
	for ticks := time.Tick(2 * time.Millisecond); ctx.Err() == nil && len(done) == 0; <-ticks {
		ofChildren := privateToChildren(controller)
		status, err := controller.NewStatus()
		if err == nil {
			most, mostOfChildren = max(most, status.VmRSS+ofChildren), max(mostOfChildren, ofChildren)
		}
	}
	if err := <-done; err != nil {
		return footprint{}, err
	}
	if mostOfChildren == 0 {
		return footprint{}, errors.New("saw no kustomize child, so the figure would be too low; this needs a kernel with CONFIG_PROC_CHILDREN")
	}
	status, err := controller.NewStatus()
	return footprint{alone: inMebibytes(status.VmHWM), together: inMebibytes(max(most, status.VmHWM)), binary: inMebibytes(status.RssFile)}, err
}

// privateToChildren passes over errors, since a child may end at any moment.
func privateToChildren(parent procfs.Proc) (size uint64) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent.PID))
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(pids)) {
			pid, _ := strconv.Atoi(field)
			child, err := procfs.NewProc(pid)
			if err != nil {
				continue
			}
			// Until its exec, a child is only another view of its parent.
			if args, _ := child.CmdLine(); !slices.Contains(args, "controller") {
				pages, _ := child.ProcSMapsRollup()
				size += pages.PrivateClean + pages.PrivateDirty
			}
		}
	}
	return size
}
