package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"github.com/spf13/cobra"

	"nodeperch.dev/perch/internal/migrate"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/plan"
	"nodeperch.dev/perch/render/profile"
)

func importCommand() *cobra.Command {
	var where *clusterChoice
	var withSecrets bool
	command := &cobra.Command{
		Use:   "import DIR",
		Short: "Write a cluster's own node configuration as a repository",
		Long: `Write the node objects that people put on the cluster, not the platform's, into the new folder DIR:
a kustomization with plain files, whose plan against that cluster is empty. The cluster is only read.`,
		Example: `  perch import nodes
  perch import nodes --cluster cluster.yaml --include-secrets`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			where.live = true
			c, err := where.read(command.Context())
			if err != nil {
				return err
			}
			return runImport(command, c, args[0], withSecrets, where.include)
		},
	}
	where = clusterFlags(command)
	command.Flags().BoolVar(&withSecrets, "include-secrets", false, "Also write the configs that look secret")
	return command
}

func runImport(command *cobra.Command, c *mco.Cluster, dir string, withSecrets bool, include includedKinds) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 1 || len(entries) == 1 && entries[0].Name() != ".git" {
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	own, leftOut := migrate.Own(c, withSecrets, include...)
	for _, line := range leftOut {
		command.PrintErrln("left out " + line)
	}
	warnOfTracked(command, migrate.StillTracked(c, own, include...))
	if own.Len() == 0 {
		command.PrintErrln("The cluster has nothing to import.")
		return nil
	}
	files, err := repositoryOf(own)
	if err != nil {
		return err
	}
	for name, data := range files {
		name = filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, data, 0o600)); err != nil {
			return err
		}
	}
	for object := range own.All() {
		fmt.Fprintln(command.OutOrStdout(), "imported", render.KeyOf(object))
	}
	result, err := build.RunLocal(command.Context(), dir, include...)
	if err != nil {
		return fmt.Errorf("%s is written, but these live objects do not pass Perch's checks; fix them, or take them out of its kustomization.yaml:\n%w", dir, err)
	}
	c.AssumePools(nil, result.Set)
	plan, err := plan.AgainstLive(c, "", c.Resolve(c.WithFeatureGates(result.Set)))
	if err == nil && len(plan.Objects) > 0 {
		err = fmt.Errorf("%s is written, but differs from the cluster; see perch plan", dir)
	}
	return locate(err, result)
}

func repositoryOf(own render.Set) (map[string][]byte, error) {
	// Git must not convert line endings, which would change the files on the nodes.
	files := map[string][]byte{profile.RootMarker: nil, ".gitattributes": []byte("* -text\n")}
	kustomization := "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources:\n"
	for object := range own.All() {
		if !filepath.IsLocal(object.GetName()) || strings.ContainsAny(object.GetName(), `/\`) {
			return nil, fmt.Errorf("%q is not the name of an object", object.GetName())
		}
		name := strings.ToLower(render.KeyOf(object).Kind) + "s/" + object.GetName() + ".yaml"
		var plain map[string][]byte
		if config, isConfig := object.(*mcfgv1.MachineConfig); isConfig {
			plain = migrate.AsButane(config, "machineconfigs")
		}
		if plain == nil {
			var manifest bytes.Buffer
			if err := printObjects(&manifest, "yaml", []render.Object{object}); err != nil {
				return nil, err
			}
			plain = map[string][]byte{name: manifest.Bytes()}
		}
		maps.Copy(files, plain)
		kustomization += "  - " + name + "\n"
	}
	files["kustomization.yaml"] = []byte(kustomization)
	return files, nil
}
