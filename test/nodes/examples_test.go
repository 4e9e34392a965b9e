//go:build linux

package nodes

import (
	"strings"
	"testing"
	"time"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
	"nodeperch.dev/perch/test/harness"
)

// startExample approves the first commit of an example, under the Rollout that comes with it.
func (c *cluster) startExample(tree gitserver.Files) (revision string) {
	c.T.Helper()
	created, revision := c.CreateExample(tree, "rollout.yaml")
	c.Name = created.Name
	c.Steer(v1alpha1.PromoteAnnotation)
	return revision
}

// completeExample also takes the example through the default soak.
func (c *cluster) completeExample(tree gitserver.Files) {
	c.T.Helper()
	revision := c.startExample(tree)
	c.awaitPhase(revision, v1alpha1.PhaseSoaking)
	c.Clock.Step(10 * time.Minute)
	c.awaitPhase(revision, v1alpha1.PhaseComplete)
}

func TestNTPExample(t *testing.T) {
	c := newCluster(t, 2)
	// No host has this address, which is on the nodes' own network.
	const server = "192.0.2.254"
	tree := c.ReadExample("ntp")
	tree["chrony.conf"] = strings.Replace(tree["chrony.conf"], strings.Fields(tree["chrony.conf"])[1], server, 1)
	c.completeExample(tree)
	c.expectReboots(nil)
	for node := range c.machines {
		c.expectOutput(node, "chronyc -n -c sources | cut -d, -f3", server)
	}
}

func TestWorkerProfileExample(t *testing.T) {
	c := newCluster(t, 1)
	c.completeExample(c.ReadExample("worker-profile"))
	c.expectReboots(map[string]int{worker: 1})
	c.expectOutput(worker, "stat --format='%a %U:%G' /etc/pki/kube /var/log/kube", "750 root:kube-agent\n750 kube-agent:kube-agent")
	c.expectOutput(worker, "sysctl --values net.ipv6.conf.host0.accept_ra net.ipv4.conf.all.send_redirects", "2\n0")
	c.expectOutput(worker, `cd /var/log/kube; touch new; touch --date=-8days old; systemctl start kube-clean-up.service; ls`, "new")
}

// A node has no block devices, so this is the example on a master that lacks its disk.
func TestEtcdExampleWithoutTheDisk(t *testing.T) {
	const master = "master-0"
	c := newCluster(t, 0)
	halted := c.awaitPhase(c.startExample(c.ReadExample("etcd-local-disk")), v1alpha1.PhaseHalted)
	if got, want := harness.Ready(halted).Message, "newly failed: local-etcd-format.service"; !strings.Contains(got, want) {
		t.Errorf("the message is %q, want %q in it", got, want)
	}
	c.expectReboots(map[string]int{master: 1})
	// The rest is skipped, and the node runs its pods from the root disk.
	c.expectOutput(master, "systemctl show --value --property=ActiveState local-etcd-move.service var-lib-etcd.mount crio.service | xargs", "inactive inactive active")
}
