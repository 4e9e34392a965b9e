package cli

import (
	"io"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/noderules"
	"nodeperch.dev/perch/render/plan"
)

func renderCommand() *cobra.Command {
	var output, pool string
	var where *clusterChoice
	var checkOutput func() error
	command := &cobra.Command{
		Use:   "render PATH",
		Short: "Check node configuration, and print its objects",
		Long: `Build PATH as the controller would, check it, and print the node objects.
PATH is a kustomization, a plain folder or a file.
No cluster is asked, unless --live, --kubeconfig, --context or --server is given.
The formats github and sarif print the problems and warnings in place of the objects.`,
		Example: `  perch render prod
  perch render 99-worker-chrony.yaml -o json
  perch render prod --pool worker --cluster cluster.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkOutput(); err != nil {
				return err
			}
			return runRender(command, args[0], where, pool, output)
		},
	}
	where = clusterFlags(command)
	where.releaseFlag()
	command.Flags().StringVar(&pool, "pool", "", "Print the one MachineConfig that the MCO would render for this pool")
	checkOutput = outputFlag(command, &output, "yaml", "json")
	return command
}

func runRender(command *cobra.Command, path string, where *clusterChoice, pool, output string) error {
	result, err := build.RunLocal(command.Context(), path, where.include...)
	if err != nil {
		err = where.allProblems(command.Context(), result, err, func(c *mco.Cluster) error {
			c.AssumePools(nil, result.Set)
			_, err := plan.Check(c, c.Resolve(c.WithFeatureGates(result.Set)))
			return err
		})
		if isAnnotationFormat(output) && result != nil {
			return printAnnotations(command, output, result, result.Warnings, err)
		}
		return err
	}
	c, err := where.read(command.Context())
	if err != nil {
		return err
	}
	set := result.Set
	if pool != "" || c.FeatureGate != nil {
		printNotes(command, c.FeatureGateNotes(set))
		set = c.WithFeatureGates(set)
	}
	assumed := c.AssumePools([]string{pool}, set)
	resolved := c.Resolve(set)
	found, err := plan.Check(c, resolved)
	found = slices.Concat(result.Warnings, result.Locate(slices.Concat(found, assumed)))
	if isAnnotationFormat(output) {
		return printAnnotations(command, output, result, found, locate(err, result))
	}
	printNotes(command, render.NoteLines(found, result.Notes()))
	if err != nil {
		return locate(err, result)
	}
	if pool == "" {
		return printObjects(command.OutOrStdout(), output, slices.Collect(noderules.ShowingRules(set).All()))
	}
	merged, notes, err := plan.Merged(c, resolved, pool)
	if err != nil {
		return locate(err, result)
	}
	printNotes(command, warnings(notes))
	return printMerged(command.OutOrStdout(), output, merged)
}

// printMerged keeps the empty fields, as the MCO does.
func printMerged(out io.Writer, format string, merged *mcfgv1.MachineConfig) error {
	manifest, err := runtime.DefaultUnstructuredConverter.ToUnstructured(merged)
	if err != nil {
		return err
	}
	if format == "json" {
		return printJSONManifest(out, manifest)
	}
	return printYAMLManifests(out, manifest)
}
