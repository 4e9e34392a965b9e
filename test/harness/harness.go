// Package harness runs the shipped controller against a sandbox cluster and a Git server, for tests.
package harness

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nodeperch.dev/perch/internal/controller"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// Cluster is a fresh cluster with Perch running on it, and an empty repository.
type Cluster struct {
	*sandbox.Sandbox
	T    *testing.T
	Repo *gitserver.Repo
	// Clock is Perch's, and stands still unless the test moves it. It starts on a Monday at noon, UTC.
	Clock *clocktesting.FakeClock
	// Options and Config are what the controller is next started with.
	Options controller.Options
	Config  *rest.Config
	// A wait looks every PollInterval. It gives up after PollTimeout, only so that a broken test ends.
	PollInterval, PollTimeout time.Duration

	log  syncBuffer
	stop func()
}

// Starting an API server takes seconds and resetting one does not, so tests hand theirs on.
var idle struct {
	sync.Mutex
	sandboxes []*sandbox.Sandbox
}

// Main runs a package's tests, and then stops the API servers.
func Main(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	m.Run()
	for _, box := range idle.sandboxes {
		if err := box.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
	}
}

// New returns a cluster that lasts until the test ends.
func New(t *testing.T, options sandbox.Options) *Cluster {
	t.Helper()
	c := On(t, takeSandbox(t, options))
	c.StartPerch()
	return c
}

// On is New for a sandbox of the test's own. It does not start Perch.
func On(t *testing.T, box *sandbox.Sandbox) *Cluster {
	t.Helper()
	c := &Cluster{T: t, Sandbox: box, Clock: clocktesting.NewFakeClock(time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC))}
	c.PollInterval, c.PollTimeout = 20*time.Millisecond, 90*time.Second
	var err error
	c.Repo, err = gitserver.Start(t.Context(), t.TempDir())
	c.Must(err)
	c.Config = c.Controller
	c.Options = controller.Options{
		Clock:      c.Clock,
		ProbeImage: "perch",
		Logger:     logr.FromSlogHandler(slog.NewTextHandler(&c.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	t.Cleanup(func() {
		// The log is read first, because the controller's shutdown would fill a third of the lines that are shown.
		lines := strings.Split(c.Log(), "\n")
		c.StopPerch()
		c.Repo.Stop()
		if t.Failed() {
			t.Logf("the end of the controller's log:\n%s", strings.Join(lines[max(0, len(lines)-60):], "\n"))
		}
	})
	return c
}

func takeSandbox(t *testing.T, options sandbox.Options) (box *sandbox.Sandbox) {
	t.Helper()
	idle.Lock()
	if n := len(idle.sandboxes); n > 0 {
		box, idle.sandboxes = idle.sandboxes[n-1], idle.sandboxes[:n-1]
	}
	idle.Unlock()

	// Tests share the newest CRDs, whichever release's MCO they simulate.
	var err error
	shared := options
	shared.Options = controlplane.Options{}
	fresh := box == nil
	if fresh {
		box, err = sandbox.Start(t.Context(), shared)
	}
	if err == nil && (!fresh || options.Release.Known()) {
		err = box.Reset(t.Context(), options)
	}
	if box != nil {
		t.Cleanup(func() {
			idle.Lock()
			defer idle.Unlock()
			idle.sandboxes = append(idle.sandboxes, box)
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return box
}

// StartPerch starts the controller, under its own ServiceAccount.
func (c *Cluster) StartPerch() {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	config, options := c.Config, c.Options
	go func() { ended <- controller.Run(ctx, config, options) }()
	c.stop = func() {
		cancel()
		if err := <-ended; err != nil && !strings.Contains(err.Error(), context.Canceled.Error()) {
			c.T.Errorf("the controller failed: %v", err)
		}
	}
}

// StopPerch stops the controller, which forgets all that it held in memory.
func (c *Cluster) StopPerch() {
	if c.stop != nil {
		c.stop()
		c.stop = nil
	}
}

// Log returns all that the controller has logged.
func (c *Cluster) Log() string {
	c.log.Lock()
	defer c.log.Unlock()
	return c.log.text.String()
}

// Must ends the test on an error.
func (c *Cluster) Must(err error) {
	c.T.Helper()
	if err != nil {
		c.T.Fatal(err)
	}
}

type syncBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}
