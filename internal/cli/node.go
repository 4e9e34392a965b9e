package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/utils/clock"

	"nodeperch.dev/perch/node/host"
	"nodeperch.dev/perch/node/probe"
	"nodeperch.dev/perch/node/repair"
	"nodeperch.dev/perch/node/selfrescue"
	"nodeperch.dev/perch/render/mco"
)

func nodeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "node",
		Short:   "The programs that the controller runs on nodes",
		Example: "  perch node probe /host /request/request.json.gz /dev/termination-log",
		Hidden:  true,
	}
	command.AddCommand(
		podCommand("probe", "Look inside the node that is mounted at ROOT",
			func(ctx context.Context, node host.Host, request probe.Request) ([]byte, error) {
				return probe.Run(ctx, probe.NewHost(node), request)
			}),
		podCommand("repair", "Remove what the MCO's daemon left on the node that is mounted at ROOT",
			func(ctx context.Context, node host.Host, request repair.Request) ([]byte, error) {
				done, err := repair.Run(ctx, node, request)
				return []byte(done), err
			}),
		podCommand("self-rescue", "Arm or disarm the node that is mounted at ROOT",
			func(ctx context.Context, node host.Host, request selfrescue.Request) ([]byte, error) {
				return nil, selfrescue.Run(ctx, node, request, "/proc/self/exe")
			}),
		&cobra.Command{
			Use:     "watch",
			Short:   "Restore this node unless it returns to the cluster; " + mco.SelfRescueUnit + " runs this on an armed node",
			Example: "  perch node watch",
			Args:    cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error {
				watcher := selfrescue.Watcher{Host: host.New("/"), API: selfrescue.KubeletAPI{}, Clock: clock.RealClock{}, Log: slog.Default()}
				return watcher.Run(command.Context())
			},
		},
	)
	return command
}

// podCommand returns a program that reads its request from a file, and writes its answer to another.
func podCommand[T any](name, short string, run func(context.Context, host.Host, T) ([]byte, error)) *cobra.Command {
	return &cobra.Command{
		Use:     name + " ROOT REQUEST REPORT",
		Short:   short,
		Example: "  perch node " + name + " /host /request/request.json.gz /dev/termination-log",
		Args:    cobra.ExactArgs(3),
		RunE: func(command *cobra.Command, args []string) error {
			encoded, err := os.Open(args[1])
			if err != nil {
				return err
			}
			defer func() { _ = encoded.Close() }()
			request, err := host.DecodeRequest[T](encoded)
			if err != nil {
				return err
			}
			report, err := run(command.Context(), host.New(args[0]), request)
			if err != nil {
				return err
			}
			return os.WriteFile(args[2], report, 0o600)
		},
	}
}
