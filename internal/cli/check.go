package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/install"
	"nodeperch.dev/perch/internal/preflight"
	"nodeperch.dev/perch/printable"
)

type checkOptions struct {
	preflight.Options
	pipeline install.Pipeline
	output   string
	timeout  time.Duration
}

func checkCommand() *cobra.Command {
	var o checkOptions
	command := &cobra.Command{
		Use:   "check",
		Short: "Find what would keep a rollout from working on this cluster",
		Long: `Check the release, the CRDs and rights, the controller, Git access, the windows and the checks,
run the probe on one node of each pool, and name the other operators that act on nodes.
No node changes. It needs cluster-admin. A problem exits 1, and a warning does not.`,
		Example: `  perch check --pre --image registry.example.com/ops/perch:v1 --url https://git.example.com/ops/nodes.git
  perch check
  perch check -o json`,
		Args: cobra.NoArgs,
	}
	flags := command.Flags()
	flags.BoolVar(&o.Pre, "pre", false, "Check a cluster that does not have Perch yet")
	flags.StringVar(&o.Image, "image", "", "Perch's image, for the probe (default: the installed one)")
	flags.StringVar(&o.pipeline.URL, "url", "", "A Git repository to fetch from this machine")
	flags.StringVar(&o.pipeline.Branch, "branch", "", "Its branch, if not the repository's default")
	flags.StringSliceVar(&o.pipeline.SparseCheckout, "sparse-checkout", nil, "Its folders to fetch, if not all")
	flags.StringVar(&o.pipeline.Secret, "secret", "", "The Secret in "+v1alpha1.Namespace+" with its credentials")
	flags.StringVarP(&o.output, "output", "o", "text", "Output format: text or json")
	completeFlag(command, "output", "text", "json")
	flags.DurationVar(&o.timeout, "timeout", 50*time.Second, "How long to wait for the probe and the controller")
	connection := connectionFlags(command)

	command.RunE = func(command *cobra.Command, _ []string) error {
		if err := o.validate(); err != nil {
			return usageError{err}
		}
		return o.run(command, connection)
	}
	return command
}

func (o *checkOptions) validate() error {
	switch {
	case o.output != "text" && o.output != "json":
		return fmt.Errorf("there is no output format %q; use text or json", o.output)
	case o.timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case o.pipeline.URL != "":
		return validateURL(o.pipeline.URL)
	case o.pipeline.Branch != "" || o.pipeline.Secret != "":
		return errors.New("--branch and --secret need --url")
	case len(o.pipeline.SparseCheckout) > 0:
		return errors.New("--sparse-checkout needs --url")
	}
	return nil
}

func (o *checkOptions) run(command *cobra.Command, connection connection) error {
	config, err := connection.config()
	if err != nil {
		return err
	}
	config.Timeout = o.timeout // Discovery takes no context.
	c, err := connection.client()
	if err != nil {
		return err
	}
	o.Fetch = func(ctx context.Context, repo *v1alpha1.GitRepository) (*v1alpha1.GitRepository, error) {
		return requestFetch(ctx, c, repo)
	}
	if o.pipeline.URL != "" {
		o.Source = new(o.pipeline.Source())
		o.Source.Timeout = v1alpha1.Duration(o.timeout.String())
	}
	ctx, cancel := context.WithTimeout(command.Context(), o.timeout)
	defer cancel()

	findings := preflight.Run(ctx, config, o.Options)
	if err := printFindings(command.OutOrStdout(), o.output, findings); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f preflight.Finding) bool { return f.Status == preflight.Problem }) {
		return errors.New("a rollout would not work on this cluster until the problems above are fixed")
	}
	return nil
}

func printFindings(out io.Writer, format string, findings []preflight.Finding) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			Findings []preflight.Finding `json:"findings"`
		}{findings})
	}
	for _, found := range findings {
		text := strings.TrimSuffix(found.Message+"; "+found.Fix, "; ")
		if _, err := fmt.Fprintf(out, "%-8s %-11s %s\n", found.Status, found.Check, printable.Escape(strings.Join(strings.Fields(text), " "))); err != nil {
			return err
		}
	}
	return nil
}
