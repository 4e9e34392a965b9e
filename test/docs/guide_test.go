package docs

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/internal/sandbox/simulator"
	"nodeperch.dev/perch/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The guide's lines go to a shell as they stand, but for two: the sandbox runs Perch already, and a test has no editor.
func TestGettingStarted(t *testing.T) {
	page := pages(t)["docs/getting-started.md"]
	profile, edit := blocks(page, "yaml")[0], blocks(page, "yaml")[1]
	c := harness.New(t, sandbox.Options{Topology: simulator.Topology{Masters: 1, Workers: 2}})
	c.Commit("Start", gitserver.Files{"README.md": "Nodes\n"})
	bin, clone := t.TempDir(), t.TempDir()
	shell := func(dir, line string) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		command := exec.CommandContext(ctx, "sh", "-ec", line)
		command.Dir, command.WaitDelay = dir, time.Second
		command.Env = append(os.Environ(), "GOBIN="+bin, "PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"),
			"KUBECONFIG="+c.Kubeconfig, "GIT_CONFIG_GLOBAL="+os.DevNull)
		if out, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	shell(clone, "git clone "+c.Repo.URL+" . && git config user.name Test && git config user.email test@example.com")
	c.Must(gitserver.Files{"prod/motd.yaml": profile}.Write(clone))
	rollout := &harness.Rollout{Cluster: c, Name: "nodes"}
	go skipWaits(t.Context(), rollout)

	for line := range strings.Lines(strings.Join(blocks(page, "sh"), "")) {
		switch {
		case strings.HasPrefix(line, "make deploy"):
		case strings.HasPrefix(line, "oc -n perch-system edit"):
			rollout.Patch(edit)
		case strings.HasPrefix(line, "go install"):
			shell("../..", "unset GIT_CONFIG_GLOBAL; "+line) // Go asks Git about the checkout, which may need safe.directory.
		default:
			shell(clone, strings.ReplaceAll(line, "https://git.example.com/ops/nodes.git", c.Repo.URL))
		}
	}
	const want = "This node is configured from Git.\nAsk the platform team before you change it.\n"
	if got := c.File("worker-1", "/etc/motd"); got != want {
		t.Errorf("worker-1 has %q, want %q", got, want)
	}
	c.ExpectReboots(c.Each(2, "worker"))
}

// skipWaits sets Perch's clock to the end of each soak and each wait for a window.
func skipWaits(ctx context.Context, r *harness.Rollout) {
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		var rollout v1alpha1.Rollout
		err := r.Client.Get(ctx, client.ObjectKey{Namespace: v1alpha1.Namespace, Name: r.Name}, &rollout)
		if until := rollout.Status.Until; err == nil && until != nil && until.After(r.Clock.Now()) {
			r.Clock.SetTime(until.Time)
		}
	}
}
