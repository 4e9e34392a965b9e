package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/printable"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/release"
)

// clusterChoice is a live cluster, a file that stands in for one, or none.
type clusterChoice struct {
	connection
	command *cobra.Command
	file    string
	live    bool
	release release.Release
	include includedKinds
	saved   savedObjects
}

// savedObjects is what a cluster's file has for the forecast.
type savedObjects struct {
	rollouts []v1alpha1.Rollout
	budgets  []policyv1.PodDisruptionBudget
	pods     []corev1.Pod
}

func (s *savedObjects) add(object runtime.Object) {
	switch object := object.(type) {
	case *v1alpha1.Rollout:
		s.rollouts = append(s.rollouts, *object)
	case *policyv1.PodDisruptionBudget:
		s.budgets = append(s.budgets, *object)
	case *corev1.Pod:
		s.pods = append(s.pods, *object)
	}
}

func clusterFlags(command *cobra.Command) *clusterChoice {
	choice := &clusterChoice{connection: connectionFlags(command), command: command}
	command.Flags().StringVar(&choice.file, "cluster", "", "Output of oc get -o yaml that stands in for the cluster")
	command.Flags().BoolVar(&choice.live, "live", false, "Ask the cluster of the current context")
	includeFlag(command, &choice.include)
	return choice
}

// releaseFlag lets a command that needs no cluster go by the rules of one release.
func (c *clusterChoice) releaseFlag() {
	c.command.Flags().Var(&c.release, "openshift", "Go by the rules of this OpenShift release, such as 4.18 (default: the cluster's)")
}

func (c *clusterChoice) isLive() bool {
	return c.file == "" && (c.live || slices.ContainsFunc([]string{"kubeconfig", "context", "server"}, c.command.Flags().Changed))
}

func (c *clusterChoice) read(ctx context.Context) (*mco.Cluster, error) {
	state, err := c.readState(ctx)
	if err == nil {
		state.Release = cmp.Or(c.release, state.Release)
	}
	return state, err
}

func (c *clusterChoice) readState(ctx context.Context) (*mco.Cluster, error) {
	if c.file == "" && c.command.Flags().Changed("cluster") {
		return nil, usageError{errors.New("--cluster is empty; name a file with the output of oc get -o yaml")}
	}
	if c.file != "" {
		return cluster.ReadFile(c.file, c.saved.add)
	}
	if !c.isLive() {
		return &mco.Cluster{}, nil
	}
	reader, err := c.client()
	if err != nil {
		return nil, err
	}
	return cluster.Read(ctx, reader, c.include...)
}

// locate gives an error's problems their files and lines, from the first build that has their object.
func locate(err error, results ...*build.Result) error {
	problems, found := errors.AsType[render.Problems](err)
	if !found {
		return err
	}
	for _, result := range results {
		problems = result.Locate(problems)
	}
	return problems
}

// allProblems adds what a check against the cluster finds to a build's problems, so that one run reports all.
func (c *clusterChoice) allProblems(ctx context.Context, result *build.Result, refusal error, check func(*mco.Cluster) error) error {
	problems, refused := errors.AsType[render.Problems](refusal)
	if !refused || result.Set.Len() == 0 {
		return refusal
	}
	cluster, err := c.read(ctx)
	if err != nil {
		return errors.Join(refusal, err)
	}
	further, _ := errors.AsType[render.Problems](check(cluster))
	return result.Extend(problems, further)
}

func warnings(notes []string) []string {
	marked := make([]string, len(notes))
	for i, note := range notes {
		marked[i] = render.WarningPrefix + note
	}
	return marked
}

func printNotes(command *cobra.Command, notes ...[]string) {
	for _, note := range slices.Concat(notes...) {
		command.PrintErrln(printable.Escape(note))
	}
}
