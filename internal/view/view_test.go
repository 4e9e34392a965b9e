package view_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/view"
)

// now is a Monday, in a zone other than the status's.
func now() time.Time { return time.Date(2027, 3, 1, 13, 0, 0, 0, time.FixedZone("CET", 3600)) }

// eachCase runs a test on each archive in testdata, which holds a Rollout and then the ways in which it is shown.
func eachCase(t *testing.T, test func(t *testing.T, path string, archive *txtar.Archive, rollout *v1alpha1.Rollout)) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			rollout := &v1alpha1.Rollout{}
			if err == nil {
				err = yaml.UnmarshalStrict(archive.Comment, rollout)
			}
			if err != nil {
				t.Fatal(err)
			}
			test(t, path, archive, rollout)
		})
	}
}

// Set UPDATE_SCRIPTS=1 to rewrite what is expected.
func TestGolden(t *testing.T) {
	eachCase(t, func(t *testing.T, path string, archive *txtar.Archive, rollout *v1alpha1.Rollout) {
		views := map[string]string{
			"piped":      view.Status(rollout, now(), view.Style{}),
			"60 columns": view.Status(rollout, now(), view.Style{Width: 60}),
			"line":       view.Line(rollout) + "\n",
			"history":    view.History(rollout.Status.History, now().Location(), view.Style{}),

			"released":            strings.Join(view.Released(rollout, nil), "\n") + "\n",
			"released for worker": strings.Join(view.Released(rollout, []string{"worker"}), "\n") + "\n",
		}
		for i, file := range archive.Files {
			if os.Getenv("UPDATE_SCRIPTS") != "" {
				archive.Files[i].Data = []byte(views[file.Name])
			} else if diff := cmp.Diff(string(file.Data), views[file.Name]); diff != "" {
				t.Errorf("%s (-want +got):\n%s", file.Name, diff)
			}
		}
		if os.Getenv("UPDATE_SCRIPTS") != "" {
			if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestColorChangesNoTextAndNoTextSteersTheTerminal(t *testing.T) {
	eachCase(t, func(t *testing.T, _ string, _ *txtar.Archive, rollout *v1alpha1.Rollout) {
		for width := 20; width < 160; width += 7 {
			plain, colored := view.Status(rollout, now(), view.Style{Width: width}), view.Status(rollout, now(), view.Style{Width: width, Color: true})
			if plain == colored || strings.ContainsAny(plain, "\x1b\r\a") {
				t.Fatalf("without colour:\n%q\nwith it:\n%q", plain, colored)
			}
			if diff := cmp.Diff(plain, regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(colored, "")); diff != "" {
				t.Fatalf("at %d columns (-plain +colored):\n%s", width, diff)
			}
		}
	})
}

func TestASubjectCannotTurnTheDirectionOfWriting(t *testing.T) {
	rollout := &v1alpha1.Rollout{}
	rollout.Status.Revision, rollout.Status.Subject = "aaa", "Grüße \u202eevil\u2066"
	history := []v1alpha1.Transition{{Phase: v1alpha1.PhaseComplete, Summary: &rollout.Status.Summary}}
	for _, shown := range []string{view.Status(rollout, now(), view.Style{}), view.History(history, time.UTC, view.Style{})} {
		if !strings.Contains(shown, "Grüße \ufffdevil\ufffd") {
			t.Errorf("got %+q", shown)
		}
	}
}

func TestTablesFitEightyColumns(t *testing.T) {
	eachCase(t, func(t *testing.T, _ string, _ *txtar.Archive, rollout *v1alpha1.Rollout) {
		// The terminal itself wraps the message above them, so that a command in it can be copied.
		_, tables, _ := strings.Cut(view.Status(rollout, now(), view.Style{Width: 80}), "\n\n")
		for line := range strings.SplitSeq(tables, "\n") {
			if utf8.RuneCountInString(line) > 80 {
				t.Errorf("too wide: %s", line)
			}
		}
	})
}

func TestFitCountsTheRowsThatALineWrapsTo(t *testing.T) {
	const more = "(more in `perch status`)\n"
	full, wrapped := strings.Repeat("x", 30)+"\n", strings.Repeat("x", 31)+"\n"
	for _, test := range []struct{ page, want string }{
		{full + full + full, full + full + full},
		{full + full + wrapped, full + full + more},
		{wrapped + full + full, wrapped + full + more},
	} {
		if got := (view.Style{Width: 30}).Fit(test.page, 5); got != test.want {
			t.Errorf("got\n%swant\n%s", got, test.want)
		}
	}
}

func BenchmarkStatusOf2000Nodes(b *testing.B) {
	rollout := &v1alpha1.Rollout{}
	rollout.Spec.Windows = []v1alpha1.Window{{Schedule: "0 22 * * 1-5", Duration: "6h"}}
	rollout.Status.Run, rollout.Status.Timings = &v1alpha1.Run{}, []v1alpha1.Timing{{Pool: "worker", Seconds: 300}}
	rollout.Status.Plan.Pools = []v1alpha1.PoolSummary{{Name: "worker", Disruption: v1alpha1.DisruptionReboot}}
	rollout.Status.Stages = []v1alpha1.StageStatus{{Pool: "worker", Step: v1alpha1.StepPromote, Nodes: 2000}}
	for i := range 200 {
		rollout.Status.Moves = append(rollout.Status.Moves, v1alpha1.Move{Node: fmt.Sprint("worker-", i), State: v1alpha1.MoveMoving, Message: "is draining"})
	}
	for b.Loop() {
		view.Status(rollout, now(), view.Style{Width: 120, Color: true})
	}
}
