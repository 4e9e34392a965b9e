package cli

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nodeperch.dev/perch/internal/controller"
)

func controllerCommand() *cobra.Command {
	var options controller.Options
	var level string
	command := &cobra.Command{
		Use:   "controller",
		Short: "Run the reconcilers, in a pod or on a laptop",
		Example: `  # Against the cluster that you are logged in to, with Perch's own Deployment scaled to zero
  perch controller --probe-image registry.example.com/perch:latest`,
		Args: cobra.NoArgs,
	}
	connection := connectionFlags(command)
	flags := command.Flags()
	flags.StringSliceVar(&options.Controllers, "controllers", controller.All(), "Reconcilers to run")
	flags.StringVar(&level, "log-level", "info", "One of debug, info, warn, error")
	flags.StringVar(&options.ProbeImage, "probe-image", "", "Perch's image, for the probe (default $PERCH_IMAGE)")
	flags.BoolVar(&options.LeaderElect, "leader-elect", false, "Reconcile only while holding the lease, so that replicas can stand by")
	flags.StringVar(&options.MetricsAddress, "metrics-address", "", "Address to serve /metrics on")
	flags.StringVar(&options.HealthAddress, "health-address", "", "Address to serve /healthz and /readyz on")
	flags.StringVar(&options.WebhookAddress, "webhook-address", "", "Address to serve Git hosts' webhooks on")

	command.RunE = func(command *cobra.Command, _ []string) error {
		for _, name := range options.Controllers {
			if !slices.Contains(controller.All(), name) {
				return usageError{fmt.Errorf("unknown controller %q; choose from %s", name, strings.Join(controller.All(), ", "))}
			}
		}
		var threshold slog.Level
		if err := threshold.UnmarshalText([]byte(level)); err != nil {
			return usageError{fmt.Errorf("unknown log level %q; choose from debug, info, warn, error", level)}
		}
		config, err := connection.config()
		if err != nil {
			return err
		}
		if options.ProbeImage == "" {
			options.ProbeImage = os.Getenv("PERCH_IMAGE")
		}
		options.NodeName = os.Getenv("NODE_NAME")
		// The libraries' most verbose levels log request bodies, which hold file contents.
		threshold = max(threshold, slog.LevelDebug)
		options.Logger = logr.FromSlogHandler(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: threshold}))
		log.SetLogger(options.Logger)
		klog.SetLogger(options.Logger)
		return controller.Run(command.Context(), config, options)
	}
	return command
}
