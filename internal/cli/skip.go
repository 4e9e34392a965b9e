package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/policy"
)

func skipCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "skip NODE...",
		Short: "Have rollouts leave nodes alone, and go on without them",
		Long: `Have rollouts leave nodes alone, healthy or not, and not count them against maxUnavailable.
Their pool stays held until they have caught up, which they do after --undo.
This sets the label ` + v1alpha1.SkipLabel + `, so it needs the right to get and patch nodes.`,
		Example: `  perch skip worker-13 --reason "waits for a new disk"
  perch skip --undo worker-13`,
		Args: cobra.MinimumNArgs(1),
	}
	undo := command.Flags().Bool("undo", false, "Let rollouts update the nodes again")
	by, connection := attributionFlags(command), connectionFlags(command)
	command.RunE = func(command *cobra.Command, names []string) error {
		ctx := command.Context()
		c, err := connection.client()
		if err != nil {
			return err
		}
		nodes, err := getNodes(ctx, c, names)
		if err != nil {
			return err
		}
		rollouts, _ := listRollouts(ctx, c) // They only add to a note, and the label works without the right to read them.
		by.identify(command, c)
		for _, node := range nodes {
			done, err := setSkip(ctx, c, by, node, !*undo)
			if err != nil {
				return explainNodeError(node.Name, err)
			}
			fmt.Fprintf(command.OutOrStdout(), "Node %s: %s\n", node.Name, done)
			if !*undo {
				printNotes(command, limitsOfSkip(node, rollouts))
			}
		}
		return nil
	}
	command.ValidArgsFunction = func(command *cobra.Command, given []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		var nodes corev1.NodeList
		if c, err := connection.client(); err == nil {
			_ = c.List(command.Context(), &nodes) // A shell has no place for the error.
		}
		for i := range nodes.Items {
			if node := &nodes.Items[i]; policy.Skipped(node) == *undo && !slices.Contains(given, node.Name) {
				names = append(names, node.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}

// getNodes reads all the nodes first, so that a mistyped name changes none. It also takes the names that `oc get -o name` prints.
func getNodes(ctx context.Context, c client.Reader, names []string) ([]*corev1.Node, error) {
	nodes := make([]*corev1.Node, len(names))
	for i, name := range names {
		nodes[i], name = &corev1.Node{}, strings.TrimPrefix(name, "node/")
		if err := c.Get(ctx, client.ObjectKey{Name: name}, nodes[i]); err != nil {
			return nil, explainNodeError(name, err)
		}
	}
	return nodes, nil
}

func explainNodeError(name string, err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no node %q; `oc get nodes` lists them", name)
	case apierrors.IsForbidden(err):
		return fmt.Errorf("you may not label node %s; ask someone who may get and patch nodes, as for `oc adm cordon`, which the role perch-approver does not allow: %w", name, err)
	}
	return err
}

// setSkip sets or removes the label, and says what that has done.
func setSkip(ctx context.Context, c client.Writer, by *attribution, node *corev1.Node, skip bool) (done string, err error) {
	var label *string
	switch skipped := policy.Skipped(node); {
	case skip && skipped:
		return "already skipped", nil
	case skip:
		label = new("true")
		done = "skipped until `perch skip --undo " + node.Name + "`"
	case skipped:
		done = "no longer skipped; if it has missed a change, it catches up in a window once it is in service"
	default:
		return "was not skipped", nil
	}
	patch := &requestPatch{}
	patch.Metadata.Labels = map[string]*string{v1alpha1.SkipLabel: label}
	by.attribute(patch, v1alpha1.SkipLabel, fmt.Sprint(skip))
	return done, c.Patch(ctx, node, patch)
}

// limitsOfSkip says where the label does less than a person may expect.
func limitsOfSkip(node *corev1.Node, rollouts []v1alpha1.Rollout) (notes []string) {
	for _, rollout := range rollouts {
		if slices.ContainsFunc(rollout.Status.Moves, func(move v1alpha1.Move) bool { return move.Node == node.Name }) {
			notes = append(notes, fmt.Sprintf("Rollout %s is updating or watching %s right now, so the label takes effect only after that move.", rollout.Name, node.Name))
		}
	}
	if slices.ContainsFunc([]string{machineconfig.Master, machineconfig.Arbiter}, func(role string) bool {
		return metav1.HasLabel(node.ObjectMeta, machineconfig.NodeRolePrefix+role)
	}) {
		notes = append(notes, node.Name+" runs etcd. Perch leaves it alone, but while it is out of service it still counts, "+
			"and no other member is updated, so that etcd keeps its quorum.")
	}
	return notes
}
