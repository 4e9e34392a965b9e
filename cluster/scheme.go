// Package cluster is the one reader of cluster state, which the CLI and the controller share.
package cluster

import (
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	operatorv1alpha1 "github.com/openshift/api/operator/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Scheme knows every kind that Perch reads or writes.
func Scheme() *runtime.Scheme { return scheme() }

var scheme = sync.OnceValue(func() *runtime.Scheme {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		configv1.Install,
		machinev1beta1.Install,
		mcfgv1.Install,
		operatorv1.Install,
		operatorv1alpha1.Install,
		v1alpha1.AddToScheme,
	)
	s := runtime.NewScheme()
	utilruntime.Must(builder.AddToScheme(s))
	return s
})
