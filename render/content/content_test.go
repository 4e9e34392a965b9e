package content

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"github.com/google/go-cmp/cmp"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

func TestTheDocsListEachCheck(t *testing.T) {
	page, err := os.ReadFile("../../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, string(row[1]))
	}
	if diff := cmp.Diff(Names(), listed); diff != "" {
		t.Errorf("docs/checks.md differs from Names:\n%s", diff)
	}
}

func TestAMistakeOfTwoObjectsIsBlamedOnTheManagedOne(t *testing.T) {
	pool := poolOf(t, plain("/etc/a", ""), plain("/etc/a/b", ""), plain("/etc/hosts", ""))
	pool.Managed = func(key render.Key) bool { return key.Name == "000" }
	expect(t, Check(pool), "refuse path-conflict ~ MachineConfig 000")
}

func TestEitherObjectOfAMistakeWaivesIt(t *testing.T) {
	for i, want := range []bool{true, true, false} {
		pool := poolOf(t, plain("/etc/a", "#!/bin/sh"), runs("/etc/a"), plain("/etc/b", ""))
		pool.Sources[i].Annotations = map[string]string{v1alpha1.SkipChecksAnnotation: "unit-key, script-mode"}
		if findings := Check(pool); len(findings) != 1 || findings[0].Waived != want {
			t.Errorf("with the annotation on object %d, got %+v", i, findings)
		}
	}
}

func TestEachOfManyMistakesHasItsOwnID(t *testing.T) {
	var cycles []part
	words, commands := "", ""
	for i := range 12 {
		cycles = append(cycles, enabled(fmt.Sprintf("a%d.service", i), "[Unit]|Before=sysinit.target|[Service]|ExecStart=/bin/a"+atBoot))
		words, commands = words+fmt.Sprint(" word", i), commands+fmt.Sprintf("bin/a%d ; ", i)
	}
	for name, pool := range map[string]Pool{
		"cycles":   poolOf(t, cycles...),
		"commands": poolOf(t, present("a.service", "[Service]|Type=oneshot|ExecStart="+commands)),
		"mirrors":  poolOf(t, plain(mco.RegistriesConf, lines("[[registry]]|location = 'example.com'"+strings.Repeat("|[[registry.mirror]]", 12)))),
		"words":    poolOf(t, enabled("a.service", "[Service]|ExecStart=/bin/a|[Install]|WantedBy="+words)),
	} {
		if got := len(Mistakes(pool)); got != 12 {
			t.Errorf("12 %s have %d IDs", name, got)
		}
	}
}

func TestADropInForAMisspeltUnitIsWarnedOf(t *testing.T) {
	const text = "[Service]|Nice=1"
	tryExamples(t, map[string]example{
		"a slip":         is("warn unit-missing ~ did you mean kubelet.service?", dropIn("kublet.service", text)),
		"as a file":      is("warn unit-missing ~ did you mean crio.service?", plain(unitFolder+"/cri-o.service.d/a.conf", lines(text))),
		"the right name": is("", dropIn("kubelet.service", text)),
		"an instance":    is("", dropIn("getty@tty1.service", text)),
		"another name":   is("", dropIn("vendor-agent.service", text)),
		"defined":        is("", dropIn("kublet.service", text), present("kublet.service", "[Service]|ExecStart=/bin/a")),
	})
}

func TestGarbledFilesNeitherCrashNorFlood(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(`[ ] [[ { } = = " ' \ # ; , : - @ % . / ! != 0 6443 table chain hook input inet drop tcp dport saddr -A INPUT -j
		iptables [Unit] [Service] [Mount] [Install] ExecStart= Where= After= WantedBy= a.service kernel.panic AllowUsers #!
		nft add rule counter packets > policy flock`)
	words = append(words, " ", " ", "\n", "\n", "\n", "\r\n", "\x00", byteOrderMark, "\ntable inet a {\n", "\ntype filter hook input\n", "\n[Service]\nExecStart=")
	paths := []string{
		mco.RegistriesConf, policyJSON, crioConf, kubeletConf, sshdConfig, nftablesConf, "/etc/sysctl.conf", "/etc/sudoers", "/etc/sysconfig/iptables",
		"/etc/NetworkManager/conf.d/a.conf", unitFolder + "/a.service", unitFolder + "/a.mount", unitFolder + "/kubelet.service.d/a.conf", unitFolder + "/.d/a.conf",
	}
	for range 100 {
		var text strings.Builder
		for range random.IntN(300) {
			text.WriteString(words[random.IntN(len(words))])
		}
		findings := Check(poolOf(t, func(spec *mcfgv1.MachineConfigSpec, config *ign.Config) {
			spec.KernelArguments = []string{text.String()}
			for _, path := range paths {
				withMode(path, 0o755, text.String())(spec, config)
			}
		}))
		if len(findings) > len(paths)*maxRepeats {
			t.Errorf("%d findings for %q", len(findings), text.String())
		}
	}
}
