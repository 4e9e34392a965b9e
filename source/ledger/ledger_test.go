package ledger

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/internal/gittest"
)

var (
	start = time.Date(2027, 3, 1, 22, 0, 0, 0, time.UTC)
	dev   = Name{"dev", "nodes"}
)

func newRollout(uid types.UID) *v1alpha1.Rollout {
	return &v1alpha1.Rollout{ObjectMeta: metav1.ObjectMeta{Name: dev.Rollout, UID: uid}}
}

// addTransition appends transitions that are written "revision digest phase" or "revision digest phase/kind", an hour apart.
func addTransition(rollout *v1alpha1.Rollout, turns ...string) {
	status := &rollout.Status
	for _, text := range turns {
		words, n := strings.Fields(text), len(status.History)
		phase, kind, _ := strings.Cut(words[2], "/")
		status.Revision, status.Digest = words[0], words[1]
		status.History = append(status.History, v1alpha1.Transition{
			Sequence: int64(n + 1), Time: metav1.NewTime(start.Add(time.Duration(n) * time.Hour)),
			Revision: words[0], Digest: words[1], Phase: v1alpha1.Phase(phase), Kind: v1alpha1.TransitionKind(kind),
			Reason: phase, Message: strings.Join(words[3:], " "),
		})
	}
}

// report writes what is unreported to the branch, and returns how many commits that makes.
func report(t *testing.T, branch fstest.MapFS, cluster string, rollout *v1alpha1.Rollout) int {
	t.Helper()
	entries, err := Entries(branch, cluster, rollout)
	gittest.Must(t, err)
	for _, entry := range entries {
		for path, data := range entry.Files {
			branch[path] = &fstest.MapFile{Data: data}
		}
	}
	return len(entries)
}

func recordAfter(t *testing.T, rollout *v1alpha1.Rollout) (Record, fstest.MapFS) {
	t.Helper()
	branch := fstest.MapFS{}
	report(t, branch, dev.Cluster, rollout)
	record, err := Read(branch, dev)
	gittest.Must(t, err)
	return record, branch
}

func TestJudge(t *testing.T) {
	for name, test := range map[string]struct {
		upstream string
		want     Answer
		why      string
	}{
		"not seen yet":                          {"a A Complete", Wait, "must complete b first"},
		"under way":                             {"b B Soaking", Wait, "at work on it"},
		"under way, and the next is rejected":   {"b B Soaking, c B Rejected", Wait, "at work on it"},
		"complete":                              {"b B Canary, b B Complete", Go, ""},
		"complete, and it has moved on":         {"b B Complete, c C Canary, c C RolledBack", Go, ""},
		"complete, and drift is being repaired": {"b B Complete, b B RollingBack/Repair", Go, ""},
		"waiting, and drift was repaired":       {"b B Waiting, b B RollingBack/Repair, b B RollingBack/Notice, b B Waiting", Wait, "at work on it"},
		"complete, and the next is rejected":    {"b B Complete, c B Rejected", Go, ""},
		"rejected":                              {"a A Complete, b A Rejected, c A Complete", Never, "rejected b"},
		"halted":                                {"b B Halted", Never, "halted on b"},
		"rolling back":                          {"b B RollingBack", Never, "rolled b back"},
		"rolled back, and repaired by another":  {"b B RolledBack, c C Complete", Never, "rolled b back"},
		"rolled back by hand after completing":  {"b B Complete, b B RolledBack", Never, "rolled b back"},
		"its twin is rolled back":               {"b B Complete, c B Complete, c B RolledBack", Never, "rolled b back"},
		"being tried again":                     {"b B RolledBack, b B Canary", Never, "rolled b back"},
		"tried again with success":              {"b B RolledBack, b B Canary, b B Complete", Go, ""},
		"skipped for another change":            {"b B Canary, c C Complete", Wait, "skipped b for a newer commit"},
		"never seen":                            {"a A Complete, c C Complete", Wait, "or a newer commit"},
		"skipped for the same change":           {"b B Canary, c B Complete", Go, ""},
	} {
		rollout := newRollout("1")
		addTransition(rollout, strings.Split(test.upstream, ",")...)
		record, _ := recordAfter(t, rollout)
		if got := record.Judge("b", 0, start); got.Answer != test.want || !strings.Contains(got.Why, test.why) {
			t.Errorf("%s: got %+v, want answer %d with %q", name, got, test.want, test.why)
		}
	}
}

func TestDelayCountsFromWhenTheNodesTookTheChange(t *testing.T) {
	for upstream, hours := range map[string]int{
		"b B Canary, b B Complete":                           1,
		"b B Complete, b B RollingBack/Repair, b B Complete": 0,
		"a B Complete, b B Complete":                         0,
		"a B Complete, x B Rejected, b B Complete":           0,
		"a B Complete, x X Complete, b B Complete":           2,
		"b B Complete, b B RolledBack, b B Complete":         2,
	} {
		rollout := newRollout("1")
		addTransition(rollout, strings.Split(upstream, ",")...)
		record, _ := recordAfter(t, rollout)
		want := start.Add(time.Duration(hours+24) * time.Hour)
		before, at := record.Judge("b", 24*time.Hour, want.Add(-time.Second)), record.Judge("b", 24*time.Hour, want)
		if before.Answer != Wait || !before.Until.Equal(want) || at.Answer != Go {
			t.Errorf("%s: got %+v and then %+v, want a wait until %s", upstream, before, at, want)
		}
	}
}

func TestARollbackByHandHoldsBackAllThatItUndoes(t *testing.T) {
	for to, test := range map[string]struct {
		set  v1alpha1.StoredSet
		want map[string]Answer
	}{
		"an older commit": {v1alpha1.StoredSet{Revision: "a", Digest: "A"}, map[string]Answer{"z": Go, "a": Go, "b": Never, "c": Never}},
		"the start":       {v1alpha1.StoredSet{Digest: "0"}, map[string]Answer{"z": Never, "a": Never, "b": Never, "c": Never}},
	} {
		rollout := newRollout("1")
		addTransition(rollout, "z Z Complete", "a A Canary", "a A Soaking", "a A Complete", "b B Complete", "c C Complete", "- "+test.set.Digest+" Canary")
		rollout.Status.History[6].Revision = test.set.Revision
		rollout.Status.Pin = &v1alpha1.Pin{Set: test.set, Overruled: "C"}
		record, _ := recordAfter(t, rollout)
		for revision, want := range test.want {
			if got := record.Judge(revision, 0, start); got.Answer != want {
				t.Errorf("back to %s: got %+v for %s, want answer %d", to, got, revision, want)
			}
		}
	}
}

func TestANoticeLeavesTheRolloutAsItStood(t *testing.T) {
	rollout := newRollout("1")
	addTransition(rollout, "b B Soaking waits for approval", "c C Rejected/Notice no such pool")
	rollout.Status.History[1].Summary = &v1alpha1.Summary{}
	record, branch := recordAfter(t, rollout)
	if record.Phase != v1alpha1.PhaseSoaking || record.Revision != "b" || record.Judge("c", 0, start).Answer != Never {
		t.Errorf("got %+v, want b soaking and c rejected", record)
	}
	page := string(branch["clusters/dev/nodes/README.md"].Data)
	for _, want := range []string{"Soaking:** waits for approval", "about c: no such pool", "| c |  | ❌ Rejected |"} {
		if !strings.Contains(page, want) {
			t.Errorf("%q is not in:\n%s", want, page)
		}
	}
	if again := report(t, branch, dev.Cluster, rollout); again != 0 {
		t.Errorf("got %d more commits", again)
	}
}

func TestALateReportClaimsNoLaterProgress(t *testing.T) {
	rollout := newRollout("1")
	addTransition(rollout, "a A Canary", "b A Canary", "b A Promoting")
	rollout.Status.Summary = v1alpha1.Summary{Subject: "Of b", Stages: []v1alpha1.StageStatus{{Nodes: 6, Updated: 5}}}
	entries, err := Entries(fstest.MapFS{}, dev.Cluster, rollout)
	gittest.Must(t, err)
	var got [][2]bool
	for _, entry := range entries {
		page := string(entry.Files["clusters/dev/nodes/README.md"])
		got = append(got, [2]bool{strings.Contains(page, "Of b"), strings.Contains(page, "5 of 6")})
	}
	if diff := cmp.Diff([][2]bool{{false, false}, {true, false}, {true, true}}, got); diff != "" {
		t.Errorf("whether each page has the subject, and the progress (-want +got):\n%s", diff)
	}
}

func TestTheStrictestUpstreamDecides(t *testing.T) {
	rising := []Verdict{{}, {Answer: Wait, Until: start}, {Answer: Wait, Until: start.Add(time.Hour)}, {Answer: Wait}, {Answer: Never}}
	for i, a := range rising {
		for j, b := range rising {
			if got := a.And(b); got != rising[max(i, j)] {
				t.Errorf("%+v and %+v give %+v", a, b, got)
			}
		}
	}
}

func TestTheBranchSaysWhatIsReported(t *testing.T) {
	branch, rollout := fstest.MapFS{}, newRollout("1")
	want := func(commits int, when string) {
		t.Helper()
		if got := report(t, branch, dev.Cluster, rollout); got != commits {
			t.Fatalf("%s: got %d commits, want %d", when, got, commits)
		}
	}
	addTransition(rollout, "a A Canary", "a A Complete", "b B Complete")
	want(3, "at first")
	want(0, "with the status write lost")
	rollout.Status.History = rollout.Status.History[:2]
	want(0, "from a cache that lags")

	rollout.Status.Reported = 2
	addTransition(rollout, "c C Complete")
	rollout.Status.History[2].Time.Time = start.AddDate(0, 0, 1)
	want(1, "after a restore from a backup")

	rollout.Status.Reported = 3
	clear(branch)
	want(3, "after the branch was deleted")

	namesake := newRollout("2")
	addTransition(namesake, "a A Complete")
	report(t, branch, dev.Cluster, namesake)
	_, err := Entries(branch, dev.Cluster, rollout)
	gittest.WantError(t, err, "another cluster reports as dev/nodes")

	branch["clusters/dev/nodes/status.yaml"].Data = []byte("<<<<<<< HEAD")
	_, err = Entries(branch, dev.Cluster, namesake)
	gittest.WantError(t, err, "clusters/dev/nodes/status.yaml is not as Perch wrote it")
}

func TestARecordStaysSmall(t *testing.T) {
	rollout, record := newRollout("1"), Record{}
	for i := range 2 * maxRevisions {
		addTransition(rollout, fmt.Sprint(i, " A Waiting"))
		record = record.after(rollout.Status.History[i], rollout)
	}
	if len(record.Revisions) != maxRevisions || len(record.Timeline) != maxTimeline {
		t.Errorf("got %d revisions and %d events", len(record.Revisions), len(record.Timeline))
	}
}

func TestSomebodyElsesFrontPageIsKept(t *testing.T) {
	branch, rollout := fstest.MapFS{"README.md": {Data: []byte("Ours.")}}, newRollout("1")
	addTransition(rollout, "a A Complete")
	if report(t, branch, dev.Cluster, rollout) != 1 || string(branch["README.md"].Data) != "Ours." {
		t.Errorf("the front page is now %q", branch["README.md"].Data)
	}
}

func TestTextStaysText(t *testing.T) {
	const odd = "www.example.com fixes #1 @all\n# [a](b) <i>|`c`\x1b[2J\x7f\u0085\u202e\ufffe\xff"
	rollout := newRollout("1")
	addTransition(rollout, "a A Rejected")
	rollout.Status.Subject, rollout.Status.History[0].Message = odd, odd
	record, branch := recordAfter(t, rollout)

	const shown = "www\\.example.com fixes \\#1 \\@all \\# \\[a\\](b) \\<i\\>\\|\\`c\\`\ufffd\\[2J\ufffd \ufffd\ufffd\ufffd"
	for path, times := range map[string]int{"README.md": 1, "clusters/dev/nodes/README.md": 3} {
		if page := string(branch[path].Data); strings.Count(page, shown) != times {
			t.Errorf("%s is:\n%s", path, page)
		}
	}
	if message := commitMessage(dev, record.Transition); strings.Contains(message, "fixes") {
		t.Errorf("the commit's message is:\n%s", message)
	}
}

// Set UPDATE_SCRIPTS=1 to rewrite testdata.
func TestFiles(t *testing.T) {
	const revision = "4f6c1d2e8a7b90c3d5e1f2a4b6c8d0e2f4a6b8c0 d41f "
	rollout := newRollout("7c9e6679")
	addTransition(rollout, "90b7e3a1c5d7f9b1d3f5a7c9e1b3d5f7a9c1e3b5 77aa RolledBack worker-2 did not return",
		revision+"Canary Updating worker-2", revision+"Waiting Pool worker waits for its window")
	rollout.Status.History[0].Summary = &v1alpha1.Summary{Subject: "Raise the pod limit"}
	rollout.Status.Until = &metav1.Time{Time: start.AddDate(0, 0, 1)}
	rollout.Status.Summary = v1alpha1.Summary{
		Subject: "Use the VPC's time server", Reboots: 1,
		Plan: v1alpha1.PlanSummary{
			Pools: []v1alpha1.PoolSummary{{Name: "worker", Nodes: 6, Disruption: v1alpha1.DisruptionReboot, Cause: "/etc/chrony.conf", Added: 1}},
			Notes: []string{"MachineConfig 50-gpu matches no pool"},
		},
		Stages: []v1alpha1.StageStatus{{
			Pool: "worker", Step: v1alpha1.StepApproval, Strategy: v1alpha1.Playground, Canaries: []string{"worker-2"}, Hash: "5e0c9a7d", Nodes: 6, Updated: 1,
			Evidence: v1alpha1.Evidence{
				Checks: []v1alpha1.CheckResult{{Name: "chronyd", Node: "worker-2", Verdict: v1alpha1.Pass, Message: "active"}},
				Files: []v1alpha1.FileEvidence{{
					Path: "/etc/chrony.conf", Node: "worker-2",
					Before: v1alpha1.Fingerprint{Absent: true}, After: v1alpha1.Fingerprint{SHA256: strings.Repeat("ab", 32), Lines: 5},
				}},
			},
		}},
	}
	_, branch := recordAfter(t, rollout)
	other := newRollout("2")
	addTransition(other, revision+"Complete Every node runs it")
	report(t, branch, "build", other)

	for _, path := range []string{"README.md", "clusters/dev/nodes/README.md", "clusters/dev/nodes/status.yaml"} {
		if os.Getenv("UPDATE_SCRIPTS") != "" {
			gittest.Write(t, "testdata/"+path, string(branch[path].Data))
		}
		want, err := os.ReadFile("testdata/" + path)
		gittest.Must(t, err)
		if diff := cmp.Diff(string(want), string(branch[path].Data)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestALateOutcomeHasItsWaveAndDeferredNodes(t *testing.T) {
	rollout := newRollout("1")
	addTransition(rollout, "a A Halted", "b B Canary")
	halted := &rollout.Status.History[0]
	halted.Deferred = []v1alpha1.DeferredNode{{Node: "worker-13", Pool: "worker", Reason: v1alpha1.DeferredCordoned}}
	halted.Summary = &v1alpha1.Summary{Stages: []v1alpha1.StageStatus{{Pool: "worker", Wave: &v1alpha1.WaveStatus{Number: 2, Of: 3, Nodes: 10, Since: halted.Time}}}}
	entries, err := Entries(fstest.MapFS{}, dev.Cluster, rollout)
	gittest.Must(t, err)
	for file, wanted := range map[string][]string{
		"README.md":   {"| worker-13 | worker | Cordoned |", "| 2 of 3 | 10 | 2027-03-01 22:00:00 UTC |  |"},
		"status.yaml": {"\ndeferred:\n- node: worker-13\n", "wave:\n"},
	} {
		late, current := string(entries[0].Files["clusters/dev/nodes/"+file]), string(entries[1].Files["clusters/dev/nodes/"+file])
		for _, want := range wanted {
			if !strings.Contains(late, want) || strings.Contains(current, want) {
				t.Errorf("want %q only in the first of:\n%s\n%s", want, late, current)
			}
		}
	}
}

func TestANewBranchGetsTheStagesThatTheHistoryHasDropped(t *testing.T) {
	rollout := newRollout("1")
	addTransition(rollout, "a A Complete")
	rollout.Status.History[0].Summary, rollout.Status.Stages = &v1alpha1.Summary{}, []v1alpha1.StageStatus{{Pool: "worker"}}
	if record, _ := recordAfter(t, rollout); len(record.Summary.Stages) != 1 {
		t.Errorf("got %+v", record.Summary)
	}
}

func TestANoticeBringsThePlanUpToDate(t *testing.T) {
	rollout := newRollout("1")
	rollout.Status.Run, rollout.Status.Plan.Pools = &v1alpha1.Run{}, []v1alpha1.PoolSummary{{Name: "worker", Disruption: v1alpha1.DisruptionNone}}
	addTransition(rollout, "a A Waiting")
	_, branch := recordAfter(t, rollout)

	rollout.Status.Plan.Pools[0].Disruption = v1alpha1.DisruptionReboot
	addTransition(rollout, "a A Waiting/Notice others have changed pool worker")
	report(t, branch, dev.Cluster, rollout)
	record, err := Read(branch, dev)
	gittest.Must(t, err)
	if got := record.Summary.Plan.Pools[0].Disruption; got != v1alpha1.DisruptionReboot {
		t.Errorf("the branch has the disruption %s", got)
	}
}
