package content

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
)

const (
	startsTrue = "[Service]|ExecStart=/bin/true"
	atBoot     = "|[Install]|WantedBy=multi-user.target"
)

func TestUnitText(t *testing.T) {
	tryExamples(t, map[string]example{
		"sound":                  is("", enabled("a.service", "# a|[Unit]|X-A=b|[Service]|ExecStart=/bin/echo \\|# a|  --b=c|[X-A]|a=b"+atBoot)),
		"CRLF":                   is("", enabled("a.service", "[Service]\r|ExecStart=/bin/true\r|[Install]\r|WantedBy=multi-user.target\r")),
		"CR alone":               is("", plain(unitFolder+"/a.service", "[Service]\rExecStart=/bin/true\r[Install]\rWantedBy=multi-user.target\r")),
		"a stray line":           is("refuse unit-syntax:3", plain(unitFolder+"/a.service", lines(startsTrue+"|--password "+secret))),
		"a space after \\":       is("refuse unit-syntax:3 ~ backslash", plain(unitFolder+"/a.service", lines(startsTrue+" \\ |a"))),
		"no section":             is("refuse unit-syntax:1", plain(unitFolder+"/crio.service.d/a.conf", "Nice=1")),
		"an unknown key":         is("warn unit-key:3", present("a.service", startsTrue+"|"+secret+"=")),
		"the wrong section":      is("warn unit-key:3 ~ move After to [Unit]", present("a.service", startsTrue+"|After=crio.service")),
		"another type's section": is("warn unit-key:3", present("a.service", startsTrue+"|[Timer]|OnCalendar=daily")),
		"for all services":       is("warn unit-key:2 ~ did you mean LimitNOFILE?", plain(unitFolder+"/service.d/a.conf", lines("[Service]|LimitNoFile=1"))),
		"a comment in a value":   is("warn unit-key:3", present("a.service", startsTrue+"|Type=oneshot # once")),
		"a name without a type":  is("warn unit-key:2", dropIn("crio.service", "[Unit]|After=network-online")),
	})
}

func TestUnitsThatDoNotLoad(t *testing.T) {
	tryExamples(t, map[string]example{
		"a second ExecStart":     is("refuse unit-load:3", present("a.service", startsTrue+"|ExecStart=/bin/true")),
		"in the kubelet":         is("refuse unit-load:2", dropIn("kubelet.service", startsTrue)),
		"in a file for CRI-O":    is("refuse unit-load:2", plain(unitFolder+"/crio.service.d/a.conf", lines(startsTrue))),
		"in an instance":         is("refuse unit-load:2", present("a@.service", startsTrue), dropIn("a@b.service", startsTrue)),
		"in an unknown service":  is("warn unit-load:2", dropIn("rngd.service", startsTrue)),
		"in a oneshot":           is("", dropIn("ovs-configuration.service", startsTrue)),
		"after a reset":          is("", dropIn("kubelet.service", "[Service]|ExecStart=|ExecStart=/bin/true")),
		"only a reset":           is("refuse unit-load:2", dropIn("kubelet.service", "[Service]|ExecStart=")),
		"a misspelt ExecStart":   is("warn unit-key:2, refuse unit-load:2 ~ did you mean ExecStart?", present("a.service", "[Service]|ExecStrat=/bin/true")),
		"one from a drop-in":     is("", present("a.service", "[Service]|Nice=1"), dropIn("a.service", startsTrue)),
		"a stand-in":             is("warn unit-load", present("a.service", "[Unit]")),
		"masked":                 is("", present("a.service", "[Service]|Nice=1"), ignitionUnit(ign.Unit{Name: "a.service", Mask: new(true)})),
		"an open quote":          is("refuse unit-load:2", runs("/bin/sh -c 'echo "+secret)),
		"a redirection":          is("warn unit-load:2 ~ no shell", runs("/bin/echo "+secret+" >/etc/a")),
		"two commands":           is("warn unit-load:2", runs("/bin/true && /bin/true")),
		"operators in quotes":    is("", runs(`/bin/sh -c 'true && true > /etc/a' ">"`)),
		"a timer without time":   is("refuse unit-load", present("a.timer", "[Timer]|Persistent=yes"), present("a.service", startsTrue)),
		"a template to complete": is("", present("a@.service", "[Service]|Nice=1"), dropIn("a@b.service", startsTrue)),
		"a schedule for cron":    is("refuse unit-load:2", present("a.timer", "[Timer]|OnCalendar=0 3 * * *"), present("a.service", startsTrue)),
		"a mount":                is("", present(`var-a\x2db.mount`, "[Mount]|What=/dev/sdb|Where=/var/a-b/")),
		"a mount's name":         is(`refuse mount-path:3 ~ name it var-a\x2db.mount`, present("var-a-b.mount", "[Mount]|What=/dev/sdb|Where=/var/a-b")),
		"a comment after a path": is("refuse mount-path:3 ~ a line of its own", present("var-a.mount", "[Mount]|What=/dev/sdb|Where=/var/a # "+secret)),
		"through a link":         is("refuse mount-path:2 ~ use /var/mnt/a", present("mnt-a.automount", "[Automount]|Where=/mnt/a"), present("mnt-a.mount", "[Mount]|What=a|Where=%f")),
		"a new folder in /":      is("warn mount-path:3", present("data.mount", "[Mount]|What=/dev/sdb|Where=/data")),
	})
}

func TestEnabling(t *testing.T) {
	tryExamples(t, map[string]example{
		"no suffix":                is("refuse unit-install:4", enabled("a.service", startsTrue+"|[Install]|WantedBy=multi-user")),
		"enabled elsewhere":        is("refuse unit-install:4", present("a.service", startsTrue+"|[Install]|RequiredBy=crio"), enabled("a.service", "")),
		"never enabled":            is("", present("a.service", startsTrue+"|[Install]|WantedBy=multi-user")),
		"a misspelt target":        is("warn unit-missing:4 ~ did you mean multi-user.target?", enabled("a.service", startsTrue+"|[Install]|WantedBy=multiuser.target")),
		"a misspelt service":       is("warn unit-missing:4 ~ did you mean kubelet.service?", enabled("a.service", startsTrue+"|[Install]|RequiredBy=kublet.service")),
		"a missing requirement":    is("warn unit-missing:2 ~ kubelet.service does not start", dropIn("kubelet.service", "[Unit]|Requires=site.service")),
		"requirements that exist":  is("", present("site.service", startsTrue), dropIn("kubelet.service", "[Unit]|Requires=site.service dev-sdb.device var-a.mount|Wants=b.service")),
		"no [Install]":             is("warn unit-install", enabled("a.service", startsTrue)),
		"masked and enabled":       is("refuse unit-install", ignitionUnit(ign.Unit{Name: "kdump.service", Mask: new(true), Enabled: new(true)})),
		"the platform's mask":      is("", ignitionUnit(ign.Unit{Name: "chronyd.service", Mask: new(true)})),
		"the platform's, replaced": is("", present("kubelet-dependencies.target", "[Unit]")),
		"a unit of the OS":         is("", enabled("iscsid.service", ""), enabled("serial-getty@ttyS0.service", ""), enabled("fstrim.timer", "")),
		"a misspelt one":           is("warn unit-missing ~ did you mean multipathd.service?", enabled("multipath.service", "")),
		"a unit in a file":         is("", plain(unitFolder+"/a@.service", lines(startsTrue+atBoot)), enabled("a@b.service", "")),
		"a timer's service":        is("warn unit-missing", present("a.timer", "[Timer]|OnCalendar=daily")),
	})
}

func TestOrderingCycles(t *testing.T) {
	service := func(name, order string) part { return enabled(name, "[Unit]|"+order+"|"+startsTrue+atBoot) }
	const mount = "|[Mount]|What=/dev/sdb|Where=/var/a|Options=rw"
	format := present("a.service", startsTrue)
	tryExamples(t, map[string]example{
		"sound":                   is("", service("a.service", "After=network-online.target|Before=kubelet.service")),
		"with the kubelet":        is("refuse unit-ordering:2", service("a.service", "After=kubelet.service|Before=crio.service")),
		"between two configs":     is("refuse unit-ordering:2", service("a.service", "After=b.service"), service("b.service", "After=a.service")),
		"one never starts":        is("", service("a.service", "After=b.service"), present("b.service", "[Unit]|After=a.service|"+startsTrue)),
		"before the basics":       is("refuse unit-ordering:2 ~ give a.service DefaultDependencies=no", service("a.service", "Before=local-fs.target")),
		"without the defaults":    is("", service("a.service", "Before=local-fs.target|DefaultDependencies=no")),
		"late, by default.target": is("", service("a.service", "After=multi-user.target"), enabled("b.service", "[Unit]|After=a.service|"+startsTrue+"|[Install]|WantedBy=default.target")),
		"after its own target":    is("", service("a.service", "After=multi-user.target")),
		"a mount after service":   is("refuse unit-ordering:3", format, enabled("var-a.mount", "[Unit]|Requires=a.service|After=a.service"+mount+atBoot)),
		"that may fail":           is("", format, enabled("var-a.mount", "[Unit]|Requires=a.service|After=a.service"+mount+",nofail"+atBoot)),
		"after an instance":       is("refuse unit-ordering:3", present("a@.service", startsTrue), enabled("var-a.mount", "[Unit]|Requires=a@b.service|After=a@b.service"+mount+atBoot)),
		"after an early instance": is("", present("a@.service", "[Unit]|DefaultDependencies=no|"+startsTrue), enabled("var-a.mount", "[Unit]|Requires=a@b.service|After=a@b.service"+mount+atBoot)),
		"before udev's events":    is("refuse unit-ordering:2", service("a.service", "Before=systemd-udev-trigger.service")),
		"a path":                  is("refuse unit-ordering:2", format, enabled("a.path", "[Unit]|After=crio.service|[Path]|PathExists=/a"+atBoot)),
		"a socket":                is("refuse unit-ordering:2", format, enabled("a.socket", "[Unit]|After=network-online.target|[Socket]|ListenStream=1"+atBoot)),
		"a timer may be late":     is("", format, enabled("a.timer", "[Unit]|After=crio.service|[Timer]|OnBootSec=1"+atBoot)),
		"but not early":           is("refuse unit-ordering:2", format, enabled("a.timer", "[Unit]|Before=sysinit.target|[Timer]|OnBootSec=1"+atBoot)),
		"in a drop-in":            is("refuse unit-ordering:2", dropIn("crio.service", "[Unit]|After=kubelet.service")),
	})
}

func TestEveryUnitThatParsesPassesAndABrokenLineIsNamed(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		var lines []string
		for range 1 + random.IntN(3) {
			lines = append(lines, pick(random, "", "# [note]\n", "; note\n\n")+pick(random, "[Unit]", "[Service]", "  [Install] ", "[X-Mine]"))
			for range random.IntN(4) {
				lines = append(lines, pick(random, "  Key = a=b", "Key=", "", "# no equals sign", "Key=[a] ; b # c", "Key=a \\\n  b \\\n  [c]", "Key=Grüße"))
			}
		}
		if problem, found := UnitSyntax("a.service", strings.Join(lines, "\n")); found {
			t.Fatalf("seed %d: %s", seed, problem)
		}
		at := random.IntN(len(lines) + 1)
		want := 1 + at + strings.Count(strings.Join(lines[:at], ""), "\n")
		lines = slices.Insert(lines, at, pick(random, secret, "["+secret, "[Unit] "+secret, "="+secret, "[]"))
		if problem, _ := UnitSyntax("a.service", strings.Join(lines, "\n")); problem.ContentLine != want || strings.Contains(problem.String(), secret) {
			t.Fatalf("seed %d: want line %d, got %s", seed, want, problem)
		}
	}
}
