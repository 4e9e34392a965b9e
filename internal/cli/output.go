package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/build"
	"nodeperch.dev/perch/render/planview"
)

// outputFlag adds -o with a command's own formats, the first of which is the default, and with those of printAnnotations.
// It returns the check of the flag's value.
func outputFlag(command *cobra.Command, output *string, own ...string) (check func() error) {
	formats := slices.Concat(own, []string{"github", "sarif"})
	choices := strings.Join(own[:len(own)-1], ", ") + " or " + own[len(own)-1] + ", or github or sarif to annotate a pull request"
	command.Flags().StringVarP(output, "output", "o", formats[0], "Output format: "+choices)
	completeFlag(command, "output", formats...)
	return func() error {
		if !slices.Contains(formats, *output) {
			return usageError{fmt.Errorf("there is no output format %q; use %s", *output, choices)}
		}
		return nil
	}
}

func isAnnotationFormat(format string) bool { return format == "github" || format == "sarif" }

// printAnnotations prints the warnings and the problems of a build, and returns the refusal, which may be nil.
func printAnnotations(command *cobra.Command, format string, result *build.Result, warnings render.Problems, refusal error) error {
	problems, refused := errors.AsType[render.Problems](refusal)
	if refusal != nil && !refused {
		return refusal // Nothing was checked, and an empty report would read as a clean one.
	}
	findings := planview.Findings{Problems: result.FromRoot(problems), Warnings: result.FromRoot(warnings), Path: result.Entry()}
	return annotate(command, format, findings, refusal)
}

// annotate prints findings, and returns an error if there is a refusal.
func annotate(command *cobra.Command, format string, findings planview.Findings, refusal error) error {
	findings.Version = version()
	if format == "sarif" {
		return cmp.Or(findings.SARIF(command.OutOrStdout()), refusal)
	}
	if err := findings.GitHub(command.OutOrStdout()); err != nil || refusal == nil {
		return err
	}
	// GitHub Actions looks for commands on standard error too, so the problems are not repeated there without escapes.
	return errors.New("the change is refused")
}
