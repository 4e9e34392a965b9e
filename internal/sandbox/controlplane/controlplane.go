// Package controlplane runs a real etcd and kube-apiserver on loopback, with
// RBAC, OpenShift's CRDs and Perch's own manifests. Nothing in it is simulated.
package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/render/release"
)

// Namespace holds Perch's ServiceAccount and objects.
const Namespace = v1alpha1.Namespace

// waitTimeout bounds each wait for the servers. It is long because a busy machine is no failure.
const waitTimeout = 3 * time.Minute

// ControlPlane is a running API server.
type ControlPlane struct {
	// Admin may do anything.
	Admin *rest.Config
	// Client acts as Admin, and has no cache.
	Client client.WithWatch
	// Kubeconfig is the path of a kubeconfig for Admin.
	Kubeconfig string
	// Controller is the ServiceAccount perch-system/perch, with the rights that config/ gives it.
	Controller *rest.Config
	// ControllerKubeconfig is the path of a kubeconfig for Controller.
	ControllerKubeconfig string
	// Dir is a scratch folder that goes when the servers do.
	Dir string

	env      *envtest.Environment
	watchdog *watchdog
}

// Options choose another control plane than the newest with Perch installed.
type Options struct {
	// Release is the one whose OpenShift CRDs are installed.
	Release release.Release
	// APIServer is the path of a kube-apiserver of another version.
	APIServer string
	// WithoutPerch leaves Perch's manifests for `perch install` to apply.
	WithoutPerch bool
}

// Start returns once the API server serves every kind. The servers end with Stop, or with this process.
func Start(ctx context.Context) (*ControlPlane, error) { return StartWith(ctx, Options{}) }

// StartWith is Start with options.
func StartWith(ctx context.Context, options Options) (*ControlPlane, error) {
	binaries, err := findBinaries(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "perch-sandbox-")
	if err != nil {
		return nil, err
	}
	// controller-runtime prints a stack trace if nobody sets its logger. Only the first call counts.
	log.SetLogger(logr.Discard())

	c := &ControlPlane{Dir: dir, env: &envtest.Environment{}}
	if err := c.start(ctx, binaries, options); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the control plane from %s: %w", binaries, err), c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start(ctx context.Context, binaries string, options Options) (err error) {
	if c.watchdog, err = newWatchdog(c.Dir); err != nil {
		return err
	}
	if err := c.configure(filepath.Join(binaries, "etcd"), cmp.Or(options.APIServer, filepath.Join(binaries, "kube-apiserver"))); err != nil {
		return err
	}
	// The servers are started directly: Environment.Start would obey USE_EXISTING_CLUSTER.
	if err := c.env.ControlPlane.Start(); err != nil {
		return err
	}
	if c.Admin, c.Kubeconfig, err = c.addUser("kubeconfig", envtest.User{Name: "admin", Groups: []string{"system:masters"}}); err != nil {
		return err
	}
	c.Controller, c.ControllerKubeconfig, err = c.addUser("controller.kubeconfig", envtest.User{
		Name:   "system:serviceaccount:" + Namespace + ":perch",
		Groups: []string{"system:serviceaccounts", "system:serviceaccounts:" + Namespace},
	})
	if err != nil {
		return err
	}
	if c.Client, err = client.NewWithWatch(c.Admin, client.Options{Scheme: cluster.Scheme()}); err != nil {
		return err
	}
	return c.install(ctx, options)
}

func (c *ControlPlane) configure(etcdPath, serverPath string) error {
	etcd := &envtest.Etcd{DataDir: filepath.Join(c.Dir, "etcd"), StartTimeout: waitTimeout}
	etcd.Configure().Set("unsafe-no-fsync", "true")
	c.env.ControlPlane.Etcd = etcd

	server := c.env.ControlPlane.GetAPIServer()
	server.CertDir, server.StartTimeout = filepath.Join(c.Dir, "certs"), waitTimeout
	server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("enable-priority-and-fairness", "false").
		Set("profiling", "false").
		Set("kubelet-preferred-address-types", "InternalIP").
		// No controller runs here that would lift the taint from a new node.
		Append("disable-admission-plugins", "TaintNodesByCondition").
		// OpenShift has this on: it asks for more rights from whoever sets an owner reference.
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement")

	var errEtcd, errServer error
	etcd.Path, errEtcd = c.watchdog.wrap(etcdPath)
	server.Path, errServer = c.watchdog.wrap(serverPath)
	return errors.Join(errEtcd, errServer, os.Mkdir(server.CertDir, 0o700))
}

func (c *ControlPlane) addUser(file string, user envtest.User) (*rest.Config, string, error) {
	added, err := c.env.AddUser(user, &rest.Config{QPS: -1})
	if err != nil {
		return nil, "", err
	}
	kubeconfig, err := added.KubeConfig()
	if err != nil {
		return nil, "", err
	}
	path := filepath.Join(c.Dir, file)
	return added.Config(), path, os.WriteFile(path, kubeconfig, 0o600)
}

// Stop ends the servers and removes their data.
func (c *ControlPlane) Stop() error {
	var err error
	if c.watchdog != nil {
		// Closing the watchdog kills the servers, which avoids the API server's long wait for open watches.
		err = c.watchdog.close()
	}
	if stopErr := c.env.ControlPlane.Stop(); !errors.Is(stopErr, syscall.ESRCH) && !errors.Is(stopErr, os.ErrProcessDone) {
		err = errors.Join(err, stopErr)
	}
	return errors.Join(err, os.RemoveAll(c.Dir))
}
