package cli

import (
	"os"

	"github.com/spf13/cobra"

	"nodeperch.dev/perch/node/probe"
)

func probeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "probe ROOT REQUEST REPORT",
		Short:   "Look inside the node that is mounted at ROOT; the controller runs this in a pod on each canary",
		Example: "  perch probe /host /request/request.json.gz /dev/termination-log",
		Hidden:  true,
		Args:    cobra.ExactArgs(3),
		RunE: func(command *cobra.Command, args []string) error {
			request, err := os.Open(args[1])
			if err != nil {
				return err
			}
			defer func() { _ = request.Close() }()
			report, err := probe.Run(command.Context(), probe.NewHost(args[0]), request)
			if err != nil {
				return err
			}
			return os.WriteFile(args[2], report, 0o600)
		},
	}
}
