package content

import (
	"strings"
	"testing"

	"nodeperch.dev/perch/render/mco"
)

func TestRegistries(t *testing.T) {
	conf := func(text string) part { return plain(mco.RegistriesConf, lines(text)) }
	const v1 = "[registries.search]|registries = ['a.example.com']"
	tryExamples(t, map[string]example{
		"sound":               is("", conf("unqualified-search-registries = ['a.example.com:5000']|[[registry]]|prefix = '*.example.com'|[[registry.mirror]]|location = 'm.example.com/a'")),
		"CRLF and a BOM":      is("", plain(mco.RegistriesConf, byteOrderMark+"[[registry]]\r\nlocation = 'a.example.com'\r\n")),
		"v1 alone":            is("", conf(v1)),
		"not TOML":            is("refuse registries-conf:2", conf("[[registry]]|location = "+secret)),
		"v1 and v2":           is("refuse registries-conf:2 ~ mixes", conf("short-name-mode = 'enforcing'|"+v1)),
		"v1 in a drop-in":     is("refuse registries-conf:1", plain(registriesDropIns+"a.conf", lines(v1))),
		"text for a boolean":  is("refuse registries-conf:3", conf("[[registry]]|location = 'a'|insecure = '"+secret+"'")),
		"a URL":               is("refuse registries-conf:2", conf("[[registry]]|location = 'https://me:"+secret+"@a.example.com'")),
		"a misspelt key":      is("warn registries-conf:3 ~ registry.insecure", conf("[[registry]]|location = 'a'|insecur = true")),
		"a key in a table":    is("warn registries-conf:3", conf("[[registry]]|location = 'a'|unqualified-search-registries = []")),
		"a misspelt table":    is("warn registries-conf:4 ~ registry.mirror.location", conf("[[registry]]|location = 'a'|[[registry.mirrors]]|location = 'm'")),
		"half of its name":    is("warn registries-conf:4 ~ registry.mirror.location", conf("[[registry]]|location = 'a'|[[ mirror ]] # a|location = 'm'")),
		"the release blocked": is("warn policy-rejects-release:2", conf("[[registry]]|location = 'quay.io'|blocked = true")),
		"but mirrored":        is("", conf("[[registry]]|location = 'quay.io'|blocked = true|[[registry.mirror]]|location = 'm.example.com'")),
		"but excepted":        is("", conf("[[registry]]|location = '"+releaseImages+"'|[[registry]]|location = 'quay.io'|blocked = true")),
		"overridden":          is("", conf("[[registry"), conf("")),
		"a skipped drop-in":   is("warn ignored-name", plain(registriesDropIns+"a.toml", "[[")),
		"registries.d":        is("", plain("/etc/containers/registries.d/a.yaml", lines("docker:|  a.example.com:|    sigstore: https://a.example.com"))),
		"registries.d broken": is("refuse registries-d:2", plain("/etc/containers/registries.d/a.yaml", lines("docker:|  a: b: "+secret))),
		"of another shape":    is("warn registries-d", plain("/etc/containers/registries.d/a.yaml", "docker: [a]")),
		"too deep to read":    is("", conf("a = "+strings.Repeat("{a = ", 100_000))),
	})
}

func TestPolicy(t *testing.T) {
	const accept, reject = `[{"type":"insecureAcceptAnything"}]`, `[{"type":"reject"}]`
	strict := func(docker string) part {
		return plain(policyJSON, `{"default":`+reject+`,"transports":{"containers-storage":{"":`+accept+`},"docker":{`+docker+`}}}`)
	}
	tryExamples(t, map[string]example{
		"sound":                    is("", plain(policyJSON, `{"default":`+accept+`}`)),
		"a trailing comma":         is("refuse policy-json:3", plain(policyJSON, lines(`{|"default":`+accept+`,|}`))),
		"empty":                    is("refuse policy-json:1", plain(policyJSON, "")),
		"of a namespace":           is("refuse policy-json:1", plain("/etc/crio/policies/a.json", `{"`+secret+`":1}`)),
		"a misspelt type":          is("refuse policy-json:1 ~ did you mean reject?", plain(policyJSON, `{"default":[{"type":"rejected"}]}`)),
		"a scope twice":            is("refuse policy-json:3", strict(lines(`"a":`+accept+`,|"b\"}":`+accept+`,|"a" :`+reject))),
		"a scope without a list":   is("refuse policy-json:2", strict(lines(`"a":`+accept+`,|"b":{"type":"reject"}`))),
		"a registry as transport":  is("warn policy-json:1", plain(policyJSON, `{"default":`+accept+`,"transports":{"a.example.com":{"":`+reject+`}}}`)),
		"fulcio without Rekor":     is("refuse policy-json:1 ~ Rekor", strict(`"":[{"type":"sigstoreSigned","fulcio":{}}]`)),
		"half an identity":         is("refuse policy-json:1 ~ signedPrefix", strict(`"":[{"type":"sigstoreSigned","keyPath":"/a","signedIdentity":{"type":"remapIdentity","prefix":"a"}}]`)),
		"the registry":             is("", strict(`"quay.io":`+accept)),
		"a URL for a scope":        is("warn policy-json:1", strict(`"":`+accept+`,"https://a.example.com":`+reject)),
		"a key that is not base64": is("refuse policy-json:1 ~ base64", strict(`"":[{"type":"sigstoreSigned","keyData":"-----`+secret+`"}]`)),
		"only local storage":       is("warn policy-rejects-release:1 ~ already on the node", plain(policyJSON, `{"default":`+reject+`,"transports":{"docker":{"":`+accept+`}}}`)),
		"any registry":             is("", strict(`"":`+accept)),
		"another registry":         is("warn policy-rejects-release:1", strict(`"a.example.com":`+accept)),
		"a narrower rejection":     is("warn policy-rejects-release:1", strict(`"quay.io":`+accept+`,"quay.io/openshift-release-dev":`+reject)),
	})
}

func TestCRIOAndStorage(t *testing.T) {
	runtime := func(name, text string) part { return plain(mco.CrioDropIns+name, lines("[crio.runtime]|"+text)) }
	storage := func(text string) part { return plain("/etc/containers/storage.conf", lines(text)) }
	tryExamples(t, map[string]example{
		"sound":                   is("", runtime("a", "default_ulimits = ['nofile=1024:2048']|a_key_of_a_later_release = 1|[crio.runtime.runtimes.a]|seccomp_profile = ''")),
		"a table twice":           is("refuse crio-conf:3 ~ twice", runtime("a", "pids_limit = 1|[crio.runtime]")),
		"in a subfolder":          is("refuse crio-conf:2", runtime("old/a.bak", secret)),
		"text for a number":       is("refuse crio-conf:2 ~ without quotes", runtime("a", "pids_limit = '1'")),
		"a bad value":             is("refuse crio-conf:2", runtime("a", "log_level = '"+secret+"'")),
		"mended later":            is("", runtime("a", "log_level = 'loud'"), runtime("b", "log_level = 'info'")),
		"a bad ulimit":            is("refuse crio-conf:2", runtime("a", "default_ulimits = ['nofile=unlimited']")),
		"a misspelt ulimit":       is("refuse crio-conf:2", runtime("a", "default_ulimits = ['nofiles=1024']")),
		"limits the wrong way":    is("refuse crio-conf:2", runtime("a", "default_ulimits = ['nofile=2:1']")),
		"limits and capabilities": is("", runtime("a", "default_ulimits = ['memlock=-1', 'nproc=1:-1']|default_capabilities = ['NET_RAW', 'mknod']")),
		"CAP_ in a capability":    is("refuse crio-conf:2", runtime("a", "default_capabilities = ['CAP_NET_RAW']")),
		"a type in another table": is("refuse crio-conf:3", runtime("a", "[crio.nri]|enable_nri = 'true'")),
		"a type in a runtime":     is("refuse crio-conf:3", runtime("a", "[crio.runtime.runtimes.a]|privileged_without_host_devices = 'true'")),
		"a workload":              is("", runtime("a", "[crio.runtime.workloads.a]|resources = {cpushares = 0, cpuset = '0-1'}")),
		"a type in a workload":    is("refuse crio-conf:3", runtime("a", "[crio.runtime.workloads.a]|resources = {cpuset = 0}")),
		"the wrong table":         is("warn crio-conf:2 ~ crio.image.pinned_images", runtime("a", "pinned_images = []")),
		"an unknown runtime":      is("warn crio-conf:2", runtime("a", "default_runtime = 'a'")),
		"defined elsewhere":       is("", runtime("a", "default_runtime = 'a'"), runtime("b", "[crio.runtime.runtimes.a]")),
		"a hook":                  is("", plain("/etc/containers/oci/hooks.d/a.json", `{"version": "1.0.0"}`)),
		"a broken hook":           is("warn crio-conf", plain("/etc/containers/oci/hooks.d/a.json", `{"version": "1.0.0",}`)),
		"sound storage":           is("", storage("[storage]|driver = 'overlay'|[storage.options.overlay]|skip_mount_home = 'true'|size = ''")),
		"a boolean for text":      is("refuse storage-conf:2", storage("[storage.options.overlay]|skip_mount_home = true")),
		"a name in two tables":    is("refuse storage-conf:4", storage("[storage.options.thinpool]|size = '1G'|[storage.options.overlay]|size = 1")),
		"an unknown driver":       is("refuse storage-conf:2", storage("[storage]|driver = 'overlayfs'")),
		"broken containers.conf":  is("refuse containers-conf:1", plain("/etc/containers/containers.conf", "[engine")),
	})
}
