package profile

import (
	"fmt"
	"net/netip"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

func (c *compiler) addNTP() {
	if c.NTP == nil {
		return
	}
	const field = "spec.ntp"
	var lines []string
	for i, server := range c.NTP.Servers {
		lines = append(lines, "server "+c.host(item(field+".servers", i), server)+" iburst")
	}
	for i, pool := range c.NTP.Pools {
		lines = append(lines, "pool "+c.host(item(field+".pools", i), pool)+" iburst")
	}
	if len(lines) == 0 {
		c.lack(field, "there is no source of time", "list servers or pools")
	}
	c.generate(field, "/etc/chrony.conf", append(lines,
		"driftfile /var/lib/chrony/drift",
		"makestep 1.0 3",
		"rtcsync",
		"logdir /var/log/chrony",
	))
}

func (c *compiler) host(field, host string) string {
	address, err := netip.ParseAddr(host)
	isName := madeOf(host, ".-") && strings.Trim(host, ".0123456789") != "" &&
		len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(host, ".")))) == 0
	if !isName && (err != nil || address.Zone() != "") {
		c.refuse(field, fmt.Sprintf("%q is neither a host name nor an address", host), "for chrony's options, write /etc/chrony.conf under spec.files")
	}
	return host
}
