package content

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nodeperch.dev/perch/internal/installed"
)

// These tests give seeded units to systemd, on a root folder of the test's own, and require the same verdict from Perch.

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// rootWith writes files below a new folder.
func rootWith(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for path, contents := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(root+path), 0o755), os.WriteFile(root+path, []byte(contents), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

// run returns all that a program prints, and whether it succeeded.
func run(program string, arguments ...string) (output string, ok bool) {
	printed, err := exec.Command(program, arguments...).CombinedOutput()
	return string(printed), err == nil
}

// comparison requires both verdicts to be common, so that a test cannot pass on inputs that are all sound or all broken.
type comparison struct{ sound, broken int }

func (c *comparison) agree(t *testing.T, refused, failed bool, input, output string) {
	t.Helper()
	if refused != failed {
		t.Errorf("Perch refuses: %t, the program fails: %t\n%s\n%s", refused, failed, input, output)
	}
	if failed {
		c.broken++
	} else {
		c.sound++
	}
}

func (c *comparison) done(t *testing.T) {
	t.Helper()
	if t.Logf("%d sound and %d broken inputs", c.sound, c.broken); 6*min(c.sound, c.broken) < c.sound+c.broken {
		t.Error("the inputs are too one-sided")
	}
}

func TestSystemdKnowsNoOtherKeys(t *testing.T) {
	const systemd = "/lib/systemd/systemd"
	installed.Need(t, systemd)
	output, _ := run(systemd, "--dump-configuration-items")
	keys, section, count := unitKeys(), "", 0
	for line := range strings.FieldsSeq(output) {
		if key, _, isKey := strings.Cut(line, "="); line[0] == '[' && strings.HasSuffix(line, "]") && keys[strings.Trim(line, "[]")] != nil {
			section = strings.Trim(line, "[]")
		} else if isKey && !slices.Contains(keys[section], key) {
			t.Errorf("unitkeys.txt lacks %s in [%s]", key, section)
		} else if isKey {
			count++
		}
	}
	if count < 1000 {
		t.Errorf("systemd listed only %d keys", count)
	}
}

func randomUnit(random *rand.Rand, i int) (name, text string) {
	some := func(choices ...string) (text string) {
		for range 1 + random.IntN(3) {
			text += "|" + pick(random, choices...)
		}
		return text
	}
	switch name = fmt.Sprint("var-u", i); random.IntN(8) {
	case 0:
		where := "Where=/var/u" + fmt.Sprint(i)
		return name + ".mount", "[Mount]" + some("What=/dev/sdb", "What=/dev/sdb", where, where+"/", "Where=/var/a", "Where=var", "Type=xfs")
	case 1:
		return name + ".timer", "[Timer]" + some("OnBootSec=1", "OnCalendar=daily", "OnCalender=daily", "Persistent=yes")
	case 2:
		return name + ".path", "[Path]" + some("PathExists=/a", "PathChanged=/a", "PathExist=/a", "MakeDirectory=yes")
	case 3:
		return name + ".socket", "[Socket]" + some("ListenStream=1", "ListenFIFO=/a", "Listen=1", "Backlog=1")
	}
	return name + ".service", "[Service]" + pick(random, "", "|ExecStart=/bin/true") + some(
		"ExecStart=/bin/true", "ExecStart = true", "ExecStart=", "ExecStrat=/bin/true", "ExecStart=/bin/true ; /bin/true", `ExecStart=/bin/true \; a`,
		"ExecStart=/bin/true \\|# a|  b", "ExecStartPre=/bin/true 'a", "ExecStartPre=-/bin/true 'a", `ExecStartPre=/bin/true "it's" a'b c' \"`, "ExecStartPre=bin/true",
		"ExecStop=/bin/true", "RemainAfterExit=yes", "Type=oneshot", "Type=oneshot", "Type=Oneshot", "Type=notify", "Type=dbus", "Restart=always", "Restart=on-failure")
}

func TestSystemdLoadsTheSameUnits(t *testing.T) {
	installed.Need(t, "systemd-analyze")
	random, files, units := rand.New(rand.NewPCG(1, 1)), map[string]string{}, map[string]string{}
	var names []string
	for i := range 400 {
		name, text := randomUnit(random, i)
		names, units[name], files[unitFolder+"/"+name] = append(names, name), text, lines(text)
	}
	output, _ := run("systemd-analyze", append([]string{"verify", "--man=no", "--root", rootWith(t, files)}, names...)...)
	var c comparison
	for _, name := range names {
		findings := Check(poolOf(t, plain(unitFolder+"/"+name, lines(units[name]))))
		c.agree(t, refuses(findings, unitLoadCheck, mountPathCheck), strings.Contains(output, "Unit "+name+" has a bad unit file setting"), name, units[name])
	}
	c.done(t)
}

func TestSystemdReadsTheSameSchedules(t *testing.T) {
	installed.Need(t, "systemd-analyze")
	var c comparison
	for _, event := range []string{
		"daily", "Daily UTC", "annually", "semi-annually", "biannually", "Sat", "Monday 3:00", "Mon..Fri *-*-* 03:00 UTC", "*:0/15", "*-02~03", "01-01", "@1700000000",
		"every day", "nightly", "@daily", "0 3 1 * 1", "1-5 * * * *", "*/5", "15min", "3am",
	} {
		output, ok := run("systemd-analyze", "calendar", event)
		c.agree(t, refuses(Check(poolOf(t, present("a.timer", "[Timer]|OnCalendar="+event))), unitLoadCheck), !ok, event, output)
	}
	c.done(t)
}

func TestSystemctlEnablesTheSameUnits(t *testing.T) {
	installed.Need(t, "systemctl")
	random := rand.New(rand.NewPCG(2, 2))
	var c comparison
	for range 60 {
		name, text := pick(random, "a.service", "a.service", "a.service", "a@.service"), startsTrue+"|[Install]"
		for range 1 + random.IntN(2) {
			text += "|" + pick(random, "WantedBy=multi-user.target", `WantedBy="a.target" b.service`, "RequiredBy=b@.service", "WantedBy=", "Also=b.service",
				"WantedBy=multi-user", "WantedBy=a.target,b.target", "WantedBy=a.target # b", "Alias=b", "Also=b", "DefaultInstance=c")
		}
		output, ok := run("systemctl", "enable", "--root", rootWith(t, map[string]string{unitFolder + "/" + name: lines(text)}), name)
		c.agree(t, refuses(Check(poolOf(t, enabled(name, text))), unitInstallCheck), !ok, name+text, output)
	}
	c.done(t)
}

// The platform's units are the same sketch on both sides, so this tests the rules for default dependencies, and not the sketch.
func TestSystemdFindsTheSameCycles(t *testing.T) {
	installed.Need(t, "systemd-analyze", "systemctl")
	random := rand.New(rand.NewPCG(3, 3))
	bodies := map[string]string{
		"a.service": startsTrue, "b.service": startsTrue, "a.socket": "[Socket]|ListenStream=1", "b.timer": "[Timer]|OnBootSec=1", "b.path": "[Path]|PathExists=/a",
		"var-a.mount": "[Mount]|What=a|Where=/var/a|Type=xfs", "var-a-b.mount": "[Mount]|What=a|Where=/var/a/b|Type=nfs",
		"var-c.mount": "[Mount]|What=a|Where=/var/c|Options=nofail", "c.target": "",
	}
	names := slices.Sorted(maps.Keys(bodies))
	others := append(slices.Clone(names), "kubelet.service", "crio.service", "network-online.target", "local-fs.target", "sysinit.target", "basic.target", "timers.target")
	var c comparison
	for range 60 {
		files, enable, input := map[string]string{}, []string{"enable"}, ""
		var parts []part
		for _, block := range strings.Split(platformUnits, "\n== ")[1:] {
			name, text, _ := strings.Cut(block, "\n")
			files[unitFolder+"/"+name], enable = text, append(enable, name)
		}
		for _, name := range names {
			order := pick(random, "", "", "", "", "", "After="+pick(random, others...), "Before="+pick(random, others...), "Wants="+pick(random, others...), "RequiresMountsFor=/var/a/b")
			text := "[Unit]|" + pick(random, "", "", "DefaultDependencies=no") + "|" + order + "|" + bodies[name] + "|[Install]|" +
				pick(random, "", "WantedBy=multi-user.target", "WantedBy=multi-user.target", "WantedBy="+pick(random, "c.target", "network-online.target", "local-fs.target", "sysinit.target"))
			files[unitFolder+"/"+name], enable, parts, input = lines(text), append(enable, name), append(parts, enabled(name, text)), input+name+" "+text+"\n"
		}
		root := rootWith(t, files)
		if output, ok := run("systemctl", append(enable, "--root", root)...); !ok {
			t.Fatal(output)
		}
		output, _ := run("systemd-analyze", "verify", "--man=no", "--root", root, "multi-user.target")
		c.agree(t, refuses(Check(poolOf(t, parts...)), unitOrderingCheck), strings.Contains(output, "ordering cycle"), input, output)
	}
	c.done(t)
}
