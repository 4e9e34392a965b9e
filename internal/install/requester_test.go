package install_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
)

func (f fixture) namesAreVerified() {
	ctx, rollout, node := f.Context(), f.rollout(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "named"}}
	must(f.T, f.Client.Create(ctx, node))
	defer func() { must(f.T, f.Client.Delete(ctx, node)) }()
	const alice, bob = "CN=Alice Adams,O=ops", "bob"
	as := map[string]client.Client{}
	for _, name := range []string{alice, bob} {
		config := rest.CopyConfig(f.Admin)
		config.Impersonate = rest.ImpersonationConfig{UserName: name, Groups: []string{"system:masters"}}
		var err error
		as[name], err = client.New(config, client.Options{Scheme: cluster.Scheme()})
		must(f.T, err)
	}
	annotate := func(pairs string) client.Patch { return merge(`{"metadata":{"annotations":{%s}}}`, pairs) }
	skip := func(label, pairs string) client.Patch {
		return merge(`{"metadata":{"labels":{"nodeperch.dev/skip":%s},"annotations":{%s}}}`, label, pairs)
	}
	forged := annotate(`"nodeperch.dev/skip.by":"true ` + alice + `"`)
	f.eventually(func() error {
		return forbidden("a false name", as[bob].Patch(ctx, node.DeepCopy(), forged, client.DryRunAll))
	})
	must(f.T, forbidden("a false name through the status", as[bob].Status().Patch(ctx, node.DeepCopy(), forged)))
	copied := &v1alpha1.Rollout{ObjectMeta: named("copied"), Spec: rollout.Spec}
	copied.Annotations = map[string]string{"nodeperch.dev/force.by": "d1 " + alice}
	must(f.T, forbidden("a false name on a new Rollout", as[bob].Create(ctx, copied)))

	// No controller runs here, so each step finds what the steps before it have left.
	for _, step := range []struct {
		what, who string
		object    client.Object
		patch     client.Patch
		allowed   bool
	}{
		{"a request without a name", bob, rollout, annotate(`"nodeperch.dev/abort":"d0"`), true},
		{"another's name", bob, rollout, annotate(`"nodeperch.dev/abort":"d1","nodeperch.dev/abort.by":"d1 ` + alice + `"`), false},
		{"a name that ends like one's own", bob, rollout, annotate(`"nodeperch.dev/abort.by":"d1 jim bob"`), false},
		{"a name without a value", bob, rollout, annotate(`"nodeperch.dev/abort.by":"bob"`), false},
		{"one's own name", alice, rollout, annotate(`"nodeperch.dev/abort":"d1","nodeperch.dev/abort.by":"d1 ` + alice + `"`), true},
		{"a reason under another's name", bob, rollout, annotate(`"nodeperch.dev/abort.reason":"none"`), false},
		{"another request beside it", bob, rollout, annotate(`"nodeperch.dev/now":"d1"`), true},
		{"an edit of the spec beside it", bob, rollout, merge(`{"spec":{"nodeTimeout":"1h"}}`), true},
		{"the request with another digest", bob, rollout, annotate(`"nodeperch.dev/abort":"d2"`), true},
		{"the request that the old name fits", bob, rollout, annotate(`"nodeperch.dev/abort":"d1"`), false},
		{"the same without the old name", bob, rollout, annotate(`"nodeperch.dev/abort":"d1","nodeperch.dev/abort.by":null`), true},
		{"taking the requests back", bob, rollout, annotate(`"nodeperch.dev/abort":null,"nodeperch.dev/now":null`), true},

		{"a skip with one's own name", alice, node, skip(`"true"`, `"nodeperch.dev/skip.by":"true `+alice+`"`), true},
		{"a cordon of that node", bob, node, merge(`{"spec":{"unschedulable":true}}`), true},
		{"removing the label", bob, node, skip("null", ""), true},
		{"the skip that the old name fits", bob, node, skip(`"yes"`, ""), false},
		{"the same without the old name", bob, node, skip(`"yes"`, `"nodeperch.dev/skip.by":null`), true},
	} {
		err := as[step.who].Patch(ctx, step.object, step.patch)
		if step.allowed && err != nil {
			f.Errorf("%s: %v", step.what, err)
		} else if !step.allowed {
			must(f.T, forbidden(step.what, err))
			f.wantText(fmt.Sprint(err), v1alpha1.RequesterPolicy, "REQUEST.by")
		}
	}

	// A suspension is named by the generation that it makes.
	must(f.T, as[alice].Patch(ctx, rollout, annotate(fmt.Sprintf(`"nodeperch.dev/suspend.by":"%d %s"`, rollout.Generation+1, alice))))
	must(f.T, as[bob].Patch(ctx, rollout, annotate(`"nodeperch.dev/now":"d1"`), client.DryRunAll))
	for _, spec := range []string{fmt.Sprintf(`"suspend":%t`, !rollout.Spec.Suspend), `"nodeTimeout":"2h"`} {
		change := merge(`{"spec":{%s}}`, spec)
		err := as[bob].Patch(ctx, rollout.DeepCopy(), change)
		must(f.T, forbidden(spec+" under another's name", err))
		f.wantText(fmt.Sprint(err), v1alpha1.RequesterPolicy, "suspend.by")
		must(f.T, as[alice].Patch(ctx, rollout.DeepCopy(), change, client.DryRunAll))
	}
	must(f.T, as[alice].Patch(ctx, rollout, merge(`{"spec":{"nodeTimeout":"2h"}}`)))
	must(f.T, as[bob].Patch(ctx, rollout, merge(`{"spec":{"nodeTimeout":"1h"}}`)))
	must(f.T, as[bob].Patch(ctx, rollout, annotate(`"nodeperch.dev/suspend.by":null`)))
}
