package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
)

// includedKinds is the value of --include, which stands for a Rollout's spec.include.
type includedKinds []v1alpha1.IncludedKind

func includeFlag(command *cobra.Command, kinds *includedKinds) {
	command.Flags().Var(kinds, "include", "Also take these kinds, as a Rollout's spec.include does: "+strings.Join(render.OptionalKinds(), ", "))
	_ = command.RegisterFlagCompletionFunc("include", cobra.FixedCompletions(render.OptionalKinds(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

// Set takes kinds in any case, with commas between them. An empty value includes none.
func (k *includedKinds) Set(value string) error {
	choices := render.OptionalKinds()
	for _, word := range strings.Fields(strings.ReplaceAll(value, ",", " ")) {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
		if i < 0 {
			return errors.New(render.Suggest(word, choices, "use "+strings.Join(choices, ", ")))
		}
		if kind := v1alpha1.IncludedKind(choices[i]); !slices.Contains(*k, kind) {
			*k = append(*k, kind)
		}
	}
	return nil
}

func (k *includedKinds) String() string {
	var names []string
	for _, kind := range *k {
		names = append(names, string(kind))
	}
	return strings.Join(names, ",")
}

func (*includedKinds) Type() string { return "kinds" }

// includeAsRollout makes a Rollout's spec.include the default of --include, and reports whether that has changed the flag's value.
func (c *clusterChoice) includeAsRollout(name string) bool {
	if c.command.Flags().Changed("include") {
		return false
	}
	rollouts, _ := c.readRollouts() // Someone who may not read Rollouts names the kinds with the flag.
	i := slices.IndexFunc(rollouts, func(rollout v1alpha1.Rollout) bool { return rollout.Name == name })
	if i < 0 || slices.Equal(rollouts[i].Spec.Include, c.include) {
		return false
	}
	c.include = rollouts[i].Spec.Include
	return true
}
