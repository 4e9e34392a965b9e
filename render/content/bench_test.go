package content

import (
	"fmt"
	"testing"
)

// BenchmarkCheck has a file and a unit for each of 200 configs, as the repository of make bench has.
func BenchmarkCheck(b *testing.B) {
	var parts []part
	for i := range 200 {
		name := fmt.Sprint("site-", i)
		parts = append(parts, plain("/etc/site/"+name+".conf", name), enabled(name+".service", "[Service]|Type=oneshot|ExecStart=/usr/bin/cat /etc/site/"+name+".conf"+atBoot))
	}
	pool := poolOf(b, parts...)
	for b.Loop() {
		Check(pool)
	}
}
