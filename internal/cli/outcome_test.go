package cli

import (
	"testing"

	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
)

func TestOutcomeOfACommit(t *testing.T) {
	const running = `{revision: aa, digest: x, phase: Canary}`
	for _, test := range []struct{ rollout, want string }{
		{`status: {revision: bb, phase: Complete}`, "unseen"},
		{`status: {revision: aa, phase: Soaking}`, "open"},
		{`status: {revision: aa, phase: Complete}`, "complete"},
		{`status: {revision: aa, phase: Halted}`, "commit aa is Halted"},
		{`status: {revision: aa, phase: Waiting, conditions: [{type: Stalled, status: "True"}]}`, "commit aa is stalled"},

		// An outcome that is about to change is none.
		{`{metadata: {annotations: {nodeperch.dev/retry: x}}, status: {revision: aa, phase: Halted}}`, "open"},
		{`{metadata: {generation: 2}, status: {observedGeneration: 1, revision: aa, phase: Rejected}}`, "open"},

		// While another commit rolls out.
		{`status: {revision: bb, phase: Promoting, latest: {revision: aa}}`, "open"},
		{`status: {revision: bb, phase: RolledBack, latest: {revision: aa}, pin: {overruled: x}}`, "commit aa is RolledBack"},
		{`status: {revision: bb, latest: {revision: aa, problem: bad}, history: [{revision: aa, phase: Rejected, message: bad}]}`, "commit aa is Rejected: bad"},
		{`status: {revision: bb, digest: z, phase: Halted, history: [{revision: aa, digest: x, phase: Complete}]}`, "complete"},
		{`status: {revision: bb, digest: z, phase: Complete, history: [` + running + `, {revision: bb, digest: z, phase: Complete}]}`, "commit aa is superseded by bb"},

		// A commit that changes only a README takes the run over.
		{`status: {revision: bb, digest: x, phase: Soaking, history: [` + running + `]}`, "open"},
		{`status: {revision: cc, digest: z, history: [` + running + `, {revision: bb, digest: x, phase: Complete}]}`, "complete"},
	} {
		rollout := &v1alpha1.Rollout{}
		if err := yaml.UnmarshalStrict([]byte(test.rollout), rollout); err != nil {
			t.Fatal(err)
		}
		got := "complete"
		switch outcome := outcomeOf(rollout, "a"); {
		case !outcome.seen:
			got = "unseen"
		case !outcome.over:
			got = "open"
		case outcome.err != nil:
			got = outcome.err.Error()
		}
		if got != test.want {
			t.Errorf("%s\ngot %q, want %q", test.rollout, got, test.want)
		}
	}
}
