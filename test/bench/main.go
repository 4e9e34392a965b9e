// Command bench measures the shipped binary against Perch's speed and memory targets, and exits 1 if it misses one.
// It reads /proc, and so needs Linux. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// part is a group of figures that can be measured alone.
type part struct {
	name    string
	measure func(*bench, context.Context) error
}

func parts() []part {
	return []part{
		{"offline", (*bench).offline},
		{"commit", (*bench).commit},
		{"memory", (*bench).memory},
		{"sparse", (*bench).sparse},
		{"idle", (*bench).idle},
		{"rollout", (*bench).rollout},
		{"scale", (*bench).scale},
		{"evictions", (*bench).evictions},
	}
}

// bench is one run.
type bench struct {
	report
	perch, kustomize string
	// kubernetes and workers are for the part evictions.
	kubernetes string
	workers    int
	dir        string
}

func main() {
	var names []string
	for _, part := range parts() {
		names = append(names, part.name)
	}
	b := &bench{}
	flag.StringVar(&b.perch, "perch", "bin/perch", "the binary to measure")
	flag.StringVar(&b.kustomize, "kustomize", "bin/kustomize", "the binary to scale by")
	flag.StringVar(&b.kubernetes, "kubernetes", "bin/apiservers/1.34/bin", "a folder with kube-apiserver, kube-controller-manager and kube-scheduler")
	flag.IntVar(&b.workers, "workers", 50, "how many workers the part evictions drains, a multiple of 5")
	only := flag.String("only", strings.Join(names, ","), "the parts to run")
	flag.Parse()
	klog.SetLogger(logr.Discard()) // It complains of each watch that is stopped.

	chosen := strings.Split(*only, ",")
	if i := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		fmt.Fprintf(os.Stderr, "there is no part %q; choose from %s\n", chosen[i], strings.Join(names, ", "))
		os.Exit(2)
	}
	if err := b.run(chosen); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b *bench) run(chosen []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.perch, err = filepath.Abs(b.perch); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "perch-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.print(os.Stdout), os.RemoveAll(b.dir)) }()

	for _, part := range parts() {
		if !slices.Contains(chosen, part.name) {
			continue
		}
		load, err := os.ReadFile("/proc/loadavg")
		if err != nil {
			return err
		}
		start := time.Now()
		if err := part.measure(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		fmt.Fprintf(os.Stderr, "%s took %.0f s, from a load average of %s\n", part.name, time.Since(start).Seconds(), strings.Fields(string(load))[0])
	}
	return nil
}
