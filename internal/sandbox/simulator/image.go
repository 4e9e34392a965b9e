package simulator

import (
	"errors"
	"os"
	"slices"
)

// The services without which a node runs no pod, and so no daemon.
const (
	crioService    = "crio.service"
	kubeletService = "kubelet.service"
)

const bootTarget = "multi-user.target"

// presetUnits are the units that the simulated OS enables unless a config says otherwise.
func presetUnits() []string { return []string{"chronyd.service", crioService, kubeletService} }

// installImage gives a simulated machine the little of CoreOS that the daemon needs, on an empty disk.
func installImage(d disk) error {
	if d == noDisk {
		return nil
	}
	const chrony = "pool ntp.example.com iburst\n"
	image := files{
		"/etc/chrony.conf": chrony, "/usr/etc/chrony.conf": chrony, shippedUnitDir + bootTarget: "[Unit]\n",
		"/etc/passwd": "root:x:0:0::/root:/bin/bash\ncore:x:1000:1000::/home/core:/bin/bash\n", "/etc/group": "root:x:0:\ncore:x:1000:\n",
	}
	for _, unit := range slices.Concat(presetUnits(), []string{"chrony-wait.service", "coreos-update-ca-trust.service", "iri-registry.service"}) {
		image[shippedUnitDir+unit] = "[Service]\nExecStart=/usr/bin/true\n\n[Install]\nWantedBy=multi-user.target\n"
	}
	err := os.RemoveAll(string(d)) // An earlier node may have had the same name.
	for name, contents := range image {
		err = errors.Join(err, d.write(name, []byte(contents), defaultMode))
	}
	_, errEnable := d.enable(presetUnits())
	return errors.Join(err, errEnable, d.link(unitDir+"dbus.service", shippedUnitDir+"dbus-broker.service"))
}
