package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
)

// connection reaches a cluster the way kubectl does.
type connection struct{ clientcmd.ClientConfig }

// connectionFlags adds the standard kubeconfig flags to a command.
func connectionFlags(command *cobra.Command) connection {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	overrides := &clientcmd.ConfigOverrides{}
	names := clientcmd.RecommendedConfigOverrideFlags("")
	// Perch has one namespace, and --cluster names a file that stands in for a cluster.
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	names.ContextOverrideFlags.ClusterName = clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	command.Flags().FuncP("namespace", "n", "Perch's `namespace`, which is always "+v1alpha1.Namespace, func(namespace string) error {
		if namespace != v1alpha1.Namespace {
			return errors.New("all of Perch's objects are in " + v1alpha1.Namespace)
		}
		return nil
	})

	command.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "Path to the kubeconfig file")
	clientcmd.BindOverrideFlags(overrides, command.Flags(), names)
	return connection{clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)}
}

func (c connection) config() (*rest.Config, error) {
	config, err := c.ClientConfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("no kubeconfig names one")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach a cluster: %w; log in, or pass --kubeconfig", err)
	}
	config.QPS = -1 // The API server's own fairness rules do the limiting.
	return config, nil
}

func (c connection) client() (client.WithWatch, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: cluster.Scheme()})
}
