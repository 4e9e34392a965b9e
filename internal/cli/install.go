package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/install"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/source"
	"nodeperch.dev/perch/source/git"
)

type installOptions struct {
	export            bool
	image             string
	runbook           string
	clusterMonitoring bool
	pipeline          install.Pipeline
}

func installCommand() *cobra.Command {
	var options installOptions
	command := &cobra.Command{
		Use:   "install",
		Short: "Put Perch on a cluster, or upgrade it",
		Long: `Apply Perch's namespaces, CRDs, roles and controller. No node changes.

With --url, it first prints the plan for that repository, and then also creates a
GitRepository and a Rollout. A first plan that is not empty waits for perch promote.

With --guard, the Rollout keeps those pools paused, and takes what others change in
them through a canary and its windows. That needs no --url.`,
		Example: `  perch install --image registry.example.com/ops/perch:v1
  perch install --url https://git.example.com/ops/nodes.git --path prod
  perch install --guard worker,gpu
  perch install --image registry.example.com/ops/perch:v1 --export > perch.yaml`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.BoolVar(&options.export, "export", false, "Print the manifests, and reach no cluster")
	flags.StringVar(&options.image, "image", "", "Perch's image; by default the installed one, or else perch-system/perch:latest of the integrated registry")
	flags.StringVar(&options.runbook, "runbook-url", "", "Where your copy of docs/runbook.md is read, for the alerts to link to; by default the installed one")
	flags.BoolVar(&options.clusterMonitoring, "cluster-monitoring", true, "Label perch-system for OpenShift's own Prometheus, which Red Hat does not support; an upgrade keeps the last choice")
	flags.StringVar(&options.pipeline.URL, "url", "", "Git repository to roll out")
	flags.StringVar(&options.pipeline.Path, "path", ".", "Kustomization, folder or file in the repository")
	flags.StringVar(&options.pipeline.Branch, "branch", "", "Branch to follow, if not the repository's default")
	flags.StringSliceVar(&options.pipeline.SparseCheckout, "sparse-checkout", nil, "Folders to fetch, if not the whole repository")
	flags.StringVar(&options.pipeline.Secret, "secret", "", "Secret in perch-system with the repository's credentials")
	flags.StringVar(&options.pipeline.Name, "name", "", "Name of the GitRepository and the Rollout (default: nodes, or guard without --url)")
	flags.StringSliceVar(&options.pipeline.Guard, "guard", nil, "Pools to guard against changes by others")
	includeFlag(command, (*includedKinds)(&options.pipeline.Include))
	connection := connectionFlags(command)

	command.RunE = func(command *cobra.Command, _ []string) error {
		options.complete(flags.Changed)
		if err := errors.Join(options.validate(flags.Changed), validateRunbook(options.runbook)); err != nil {
			return usageError{err}
		}
		if options.export {
			return options.print(command.OutOrStdout())
		}
		client, err := connection.client()
		if err != nil {
			return err
		}
		return options.apply(command, client)
	}
	return command
}

func (o *installOptions) complete(given func(flag string) bool) {
	o.pipeline.Guard = tidyNames(o.pipeline.Guard)
	switch {
	case given("name"):
	case given("url"):
		o.pipeline.Name = "nodes"
	default:
		o.pipeline.Name = "guard"
	}
}

func (o installOptions) validate(given func(flag string) bool) error {
	if given("image") && !isImage(o.image) {
		return fmt.Errorf("--image %q is no image; write it as registry.example.com/ops/perch:v1", o.image)
	}
	for _, flag := range []string{"path", "branch", "sparse-checkout", "secret", "include"} {
		if given(flag) && !given("url") {
			return fmt.Errorf("--%s needs --url", flag)
		}
	}
	switch {
	case given("name") && !given("url") && !given("guard"):
		return errors.New("--name needs --url or --guard")
	case len(validation.IsDNS1123Label(o.pipeline.Name)) > 0:
		return errors.New("--name takes up to 63 lower-case letters, digits and inner hyphens")
	case given("guard") && (len(o.pipeline.Guard) == 0 || o.pipeline.Guard[0] == ""):
		return errors.New("--guard has an empty name; write it as --guard worker,gpu")
	case given("url"):
		return validateURL(o.pipeline.URL)
	}
	return nil
}

func isImage(text string) bool {
	return text != "" && !strings.Contains(text, "://") && !strings.ContainsFunc(text, unicode.IsSpace)
}

// validateRunbook also keeps braces out, since Prometheus reads an annotation as a template.
func validateRunbook(text string) error {
	parsed, err := url.Parse(text)
	if text != "" && (err != nil || !strings.HasPrefix(parsed.Scheme, "http") || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(text, "#{} ")) {
		return errors.New("--runbook-url takes a page's address, without credentials or #, such as https://git.example.com/ops/perch/blob/main/docs/runbook.md")
	}
	return nil
}

func validateURL(text string) error {
	if _, err := git.ParseAddress(text, false); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	// The API server refuses these too, but --export would have printed them by then.
	if parsed, err := url.Parse(text); err == nil && parsed.User != nil {
		if _, password := parsed.User.Password(); password || parsed.Scheme != "ssh" {
			return errors.New("--url must hold no credentials; remove the part before @, and name a Secret with --secret")
		}
	}
	if strings.ContainsAny(text, "?#") {
		return errors.New("--url must be the address to clone, without ? or #; pick a branch with --branch")
	}
	return nil
}

func (o installOptions) print(out io.Writer) error {
	objects, err := install.Manifests(install.Settings{Image: o.image, RunbookURL: o.runbook, NoClusterMonitoring: !o.clusterMonitoring})
	if err != nil {
		return err
	}
	pipeline, err := o.pipeline.Manifests()
	if err != nil {
		return err
	}
	for _, object := range append(objects, pipeline...) {
		document, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "---\n%s", document); err != nil {
			return err
		}
	}
	return nil
}

// apply checks all that it can before its first write.
func (o installOptions) apply(command *cobra.Command, client client.Client) error {
	ctx, installer := command.Context(), install.Installer{Client: client, Out: command.OutOrStdout()}
	if err := installer.Check(ctx); err != nil {
		return err
	}
	settings, err := o.settings(command, installer)
	if err != nil {
		return err
	}
	if err := installer.CheckGuard(ctx, o.pipeline); err != nil {
		return err
	}
	if o.pipeline.URL != "" {
		if err := installer.CheckPipeline(ctx, o.pipeline); err != nil {
			return err
		}
		if err := previewPipeline(command, client, o.pipeline); err != nil {
			return err
		}
	}
	if err := installer.Apply(ctx, settings); err != nil {
		return err
	}
	if settings.NoClusterMonitoring {
		command.PrintErrln("OpenShift's own Prometheus does not read Perch, so its metrics and alerts need monitoring for user-defined projects.")
	} else {
		command.PrintErrf("%s has the label %s, for Perch's metrics and alerts. Red Hat does not support that; --cluster-monitoring=false removes it.\n",
			v1alpha1.Namespace, install.MonitoringLabel)
	}
	if settings.Image == "" {
		command.PrintErrln("No --image was given, so the controller starts once perch-system/perch:latest is in the integrated registry; see make deploy.")
	}
	command.PrintErrf("To see the controller start: oc -n %s rollout status deployment/perch\n", v1alpha1.Namespace)
	if err := installer.CreatePipeline(ctx, o.pipeline); err != nil {
		return err
	}
	if o.pipeline.URL != "" {
		command.PrintErrln("To follow the Rollout: perch status. A first plan that is not empty waits for: perch promote")
	}
	if len(o.pipeline.Guard) > 0 {
		command.PrintErrf("Changes by others get a canary, at any hour until you add windows: oc -n %s edit rollouts.nodeperch.dev %s\n", v1alpha1.Namespace, o.pipeline.Name)
	}
	return nil
}

// settings takes what no flag gives from the installation that is there.
func (o installOptions) settings(command *cobra.Command, installer install.Installer) (install.Settings, error) {
	ctx := command.Context()
	image, imageErr := installer.Image(ctx)
	runbook, runbookErr := installer.RunbookURL(ctx)
	monitoring, monitoringErr := installer.ClusterMonitoring(ctx)
	if command.Flags().Changed("cluster-monitoring") {
		monitoring = o.clusterMonitoring
	}
	settings := install.Settings{Image: cmp.Or(o.image, image), RunbookURL: cmp.Or(o.runbook, runbook), NoClusterMonitoring: !monitoring}
	return settings, cmp.Or(imageErr, runbookErr, monitoringErr)
}

// previewPipeline fetches and builds as the controller will, and prints what perch plan would.
func previewPipeline(command *cobra.Command, reader client.Reader, pipeline install.Pipeline) error {
	ctx, spec := command.Context(), pipeline.Source()
	spec.Timeout = "60s" // The API server's default.
	snapshot, err := source.Preview(ctx, reader, spec)
	if err != nil {
		return err
	}
	built, err := build.Run(ctx, snapshot.Files, pipeline.Path, pipeline.Include...)
	if err != nil {
		return err
	}
	live, err := cluster.Read(ctx, reader, pipeline.Include...)
	if err != nil {
		return err
	}
	rollouts, _ := listRollouts(ctx, reader) // Before the first installation, the cluster does not know the kind.
	return (&planOptions{rollout: pipeline.Name, rollouts: rollouts}).show(command, live, built)
}
