//go:build linux

package nodes

import "testing"

// The other tests rely on what this one shows of the machines.
func TestMachine(t *testing.T) {
	c := newCluster(t, 1)
	m := c.machines[worker]
	c.expectOutput(worker, "systemctl is-system-running --wait", "running")
	// The node's root is not the kernel's. Even a /proc of its own, which a privileged pod has, gives it no global sysctl.
	c.expectOutput(worker, "awk '$1 == 0 { print ($2 == 0 ? \"root\" : \"another user\") }' /proc/1/uid_map", "another user")
	c.expectOutput(worker, "unshare --pid --fork --mount-proc find /proc/sys/kernel/panic /proc/sys/vm/swappiness -writable", "")
	c.expectOutput(worker, "ip route show default; find /usr/bin -maxdepth 0 -writable", "")

	c.shell(worker, "rpm-ostree kargs --append=kept=1")
	c.Must(m.Boot(t.Context()))
	c.Eventually("the node reboots", func() bool { return m.Boots() == 2 })
	c.awaitMachines()
	c.expectOutput(worker, "cat /proc/cmdline", "rw kept=1")

	c.shell(worker, "rpm-ostree kargs --append=lost=1")
	m.CutPower()
	if isUp(m) {
		t.Error("the daemon runs without power")
	}
	c.Must(m.Boot(t.Context()))
	c.awaitMachines()
	c.expectOutput(worker, "cat /proc/cmdline", "rw kept=1")

	c.balancer.Stop()
	c.Eventually("the daemon loses the API server", func() bool { return !isUp(m) })
	c.Must(c.balancer.Start())
	c.awaitMachines()
	c.expectReboots(map[string]int{worker: 2})
}
