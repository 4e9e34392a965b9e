package controlplane_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/cluster"
	"nodeperch.dev/perch/internal/sandbox/controlplane"
)

// TestMain doubles as the process that owns a control plane, for the test to kill.
func TestMain(m *testing.M) {
	if os.Getenv("OWN_A_CONTROL_PLANE") == "" {
		os.Exit(m.Run())
	}
	plane, err := controlplane.Start(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(plane.ControllerKubeconfig)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = plane.Stop()
}

func TestServesWithRBACAndDiesWithItsOwner(t *testing.T) {
	owner := exec.CommandContext(t.Context(), os.Args[0])
	owner.Env, owner.Stderr = append(os.Environ(), "OWN_A_CONTROL_PLANE=1"), os.Stderr
	_, err := owner.StdinPipe()
	must(t, err)
	out, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	line, err := bufio.NewReader(out).ReadString('\n')
	must(t, err)
	kubeconfig := strings.TrimSpace(line)

	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	c, err := client.New(config, client.Options{Scheme: cluster.Scheme()})
	must(t, err)
	must(t, c.List(t.Context(), &mcfgv1.MachineConfigPoolList{}))
	must(t, c.List(t.Context(), &v1alpha1.RolloutList{}, client.InNamespace(controlplane.Namespace)))
	if err := c.List(t.Context(), &corev1.SecretList{}, client.InNamespace("kube-system")); !apierrors.IsForbidden(err) {
		t.Errorf("the controller listing another namespace's Secrets got %v, want Forbidden", err)
	}

	must(t, owner.Process.Kill())
	_ = owner.Wait()
	address := strings.Trim(strings.TrimPrefix(config.Host, "https://"), "/")
	must(t, wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		if connection, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return false, connection.Close()
		}
		_, err := os.Stat(kubeconfig)
		return os.IsNotExist(err), nil
	}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
