package chaos

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/actor"
)

var longHash = regexp.MustCompile(`(?:rendered-)?([a-z-]*[0-9a-f]{5})[0-9a-f]{27}`)

// describe says in one line what a write changed, or "" if that is nothing that a reader needs.
func describe(change actor.Change) string {
	object := change.Object()
	kind := strings.TrimPrefix(reflect.TypeOf(object).Elem().Name(), "MachineConfigP")
	before, after := facts(change.Before), facts(change.After)
	news := slices.DeleteFunc(slices.Clone(after), func(fact string) bool { return slices.Contains(before, fact) })
	switch {
	case kind == "Secret" || kind == "Pod" || machineconfig.IsRendered(object.GetName()):
		return ""
	case change.After == nil:
		news = []string{"deleted"}
	case change.Before == nil:
		news = append([]string{"created"}, news...)
	case len(news) == 0:
		return ""
	}
	return longHash.ReplaceAllString(strings.Replace(kind, "ool", "Pool", 1)+" "+object.GetName()+": "+strings.Join(news, " "), "$1")
}

func facts(object client.Object) []string {
	fact := func(name string, value any) string { return fmt.Sprintf("%s=%v", name, value) }
	switch o := object.(type) {
	case nil:
		return nil
	case *corev1.Node:
		return []string{
			fact("desired", o.Annotations[machineconfig.DesiredConfig]), fact("current", o.Annotations[machineconfig.CurrentConfig]),
			fact("state", o.Annotations[machineconfig.State]), fact("ready", o.Status.Conditions[0].Status), fact("cordoned", o.Spec.Unschedulable),
			fact("playground", hasRole(o, "perch-worker")), fact("rack", o.Labels[rackLabel]), fact("tier", o.Labels[tierLabel]),
		}
	case *mcfgv1.MachineConfig:
		return []string{fact("generation", o.Generation), fact("role", o.Labels[machineconfig.RoleLabel])}
	case *mcfgv1.MachineConfigPool:
		return []string{fact("paused", o.Spec.Paused), fact("target", o.Spec.Configuration.Name), fact("selects", o.Spec.NodeSelector.MatchLabels)}
	case *configv1.ClusterVersion:
		return []string{fact("release", o.Status.Desired.Version), fact("state", o.Status.History[0].State)}
	case *configv1.ClusterOperator:
		return []string{fact("degraded", slices.ContainsFunc(o.Status.Conditions, func(c configv1.ClusterOperatorStatusCondition) bool {
			return c.Type == configv1.OperatorDegraded && c.Status == configv1.ConditionTrue
		}))}
	case *v1alpha1.Rollout:
		return rolloutFacts(o)
	}
	return []string{fact("generation", object.GetGeneration())}
}

func rolloutFacts(rollout *v1alpha1.Rollout) []string {
	status := &rollout.Status
	all := []string{string(status.Phase), fmt.Sprint("requests=", rollout.Annotations), fmt.Sprint("suspend=", rollout.Spec.Suspend),
		fmt.Sprint("deleting=", rollout.DeletionTimestamp != nil),
	}
	if run := status.Run; run == nil {
		all = append(all, "no run")
	} else {
		all = append(all, "run="+run.Target.Revision, fmt.Sprint("spread=", run.PastCanary), fmt.Sprint("undo=", run.RollingBack), fmt.Sprint("final=", run.Final))
		for _, stage := range status.Stages {
			all = append(all, fmt.Sprintf("%s:%s/%s%v", stage.Pool, stage.Strategy, stage.Step, stage.Canaries))
		}
	}
	var moves []string
	for _, move := range status.Moves {
		moves = append(moves, fmt.Sprintf("%s %s>%s %s", move.Node, move.From, move.To, move.State))
	}
	return append(all, "moves=["+strings.Join(moves, ", ")+"]")
}
