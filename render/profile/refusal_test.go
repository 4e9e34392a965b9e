package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"nodeperch.dev/perch/render"
)

func TestRefusals(t *testing.T) {
	tree := fstest.MapFS{
		"a": {Data: []byte("a")}, "folder/a": {}, "latin1": {Data: []byte("caf\xe9")},
		"huge":   {Data: make([]byte, maxBytes+1)},
		"key":    {Data: []byte("-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n")},
		"broken": {Data: append(must(os.ReadFile("testdata/ca.pem")), "-----BEGIN CERTIFICATE-----\nAAAA"...)},
	}
	for fields, want := range map[string]string{
		`files: {etc/a: {inline: a}}`:                                    `spec.files.etc/a: "etc/a" is not a plain absolute path; did you mean "/etc/a"?`,
		`files: {/etc/a: {}}`:                                            "spec.files./etc/a: there are no contents",
		`files: {/a: {inline: a, from: a}}`:                              "both inline and from",
		`files: {/a: {from: b}}`:                                         "spec.files./a.from: the repository has no b",
		`files: {/a: {from: ../a}}`:                                      "leads out of the repository",
		`files: {/a: {from: /a}}`:                                        "leads out of the repository",
		`files: {/a: {from: huge}}`:                                      "more than 32 MiB",
		`files: {/a: {from: a, mode: 644}}`:                              `such as "0644"`,
		`files: {/a: {from: a, mode: 400}}`:                              `such as "0400"`,
		`directories: {/data: {}}`:                                       "/data is read-only on a node, or cannot be made",
		`directories: {/usr/share/a: {}}`:                                "/usr is read-only",
		`files: {/a: {from: a, mode: "4755"}}`:                           "no setuid",
		`files: {/a: {from: a, mode: rw}}`:                               "is not a mode",
		`files: {/a: {from: a, user: u}}, users: {u: {}}`:                "set spec.users.u.uid",
		`files: {/a: {from: a, group: g}}, groups: {g: {}}`:              "set spec.groups.g.gid",
		`files: {/etc/chrony.conf: {from: a}}, ntp: {servers: [a]}`:      "spec.ntp: /etc/chrony.conf is also written by spec.files./etc/chrony.conf",
		`units: {a: {from: a}}`:                                          "use one of .service",
		`units: {a.service: {from: folder}}`:                             "folder is not a file",
		`units: {a.service: {from: latin1}}`:                             "not UTF-8",
		`units: {a.service: {dropins: {b: {from: a}}}}`:                  "name it b.conf",
		`units: {var-a.mount: {from: a}}, mounts: {/var/a: {device: a}}`: "also written by spec.units.var-a.mount",
		`mounts: {/var/a: {device: 'a\'}}`:                               "ends in a backslash",
		`timers: {a: {schedule: "0 * * * *", command: [/a]}}`:            "not for cron",
		`timers: {a: {schedule: daily, command: [/bin/rm -r a]}}`:        "each argument apart",
		`timers: {a: {schedule: daily, command: [/a], splay: 1d}}`:       "spec.timers.a.splay",
		`sysctls: {a.b: 1.10}`:                                           "neither text nor a whole number",
		`sysctls: {a.b: true}`:                                           "write 1 or 0",
		`sysctls: {a.b: null}`:                                           "the value is empty",
		`sysctls: {vm: {swappiness: 1}}`:                                 "as one key",
		`modules: {a: {}}`:                                               "loaded, blocked",
		`users: {a: {uid: 7}, b: {uid: 7}}`:                              "7 is also spec.users.a.uid",
		`users: {a: {description: "a:b"}}`:                               "colon",
		`sshKeys: {a: hunter2}`:                                          "not an SSH public key",
		`passwordHash: hunter2`:                                          "not a password's hash",
		`ntp: {}`:                                                        "no source of time",
		`ntp: {servers: [192.0.2.256]}`:                                  "spec.ntp.servers.0",
		`trustedCAs: {a: {from: key}}`:                                   "there is a key",
		`trustedCAs: {a: {from: broken}}`:                                "damaged",
		`journald: {maxUse: 500m}`:                                       "500Mi",
		`journald: {maxUse: "1e-999999999"}`:                             "500Mi",
		`firewall: {a: {port: 22}}`:                                      "closed to everyone",
		`firewall: {a: {sources: [192.0.2.1]}}`:                          "no port 0",
		`firewall: {a: {port: 22, sources: [192.0.2.1/24]}}`:             "write 192.0.2.1 or 192.0.2.0/24",
		`kubelet: {systemReserved: automatic}`:                           "neither auto nor",
		`kubelet: {config: {systemReserved: {cpu: "1"}}}`:                "one level up",
		`nodes: {a: {labels: {node-role.kubernetes.io/infra: ""}}}`:      "which pool",
		`nodes: {a: {taints: {a: {effect: Never}}}}`:                     "NoSchedule",
		`nodes: {a: {taints: {UpdateInProgress: {effect: NoSchedule}}}}`: "by itself",
	} {
		_, problems := worker(t, fields).Compile(tree)
		if got := problems.Error(); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got: %s\nwant: %s", fields, got, want)
		}
	}
}

// Each key and each value of a profile that has all topics gets a second line, in turn.
func TestTextNeverAddsALine(t *testing.T) {
	document := string(must(json.Marshal(everything(t))))
	tried := 0
	for end := range document {
		if document[end] != '"' || !strings.ContainsRune(",:]}", rune(document[end+1])) {
			continue
		}
		for _, lineBreak := range []string{`\n`, `\r`, `\"\n`} {
			var profile NodeProfile
			if json.Unmarshal([]byte(document[:end]+lineBreak+"INTRUDER"+document[end:]), &profile) != nil {
				continue
			}
			tried++
			output, problems := profile.Compile(os.DirFS("testdata"))
			if problems == nil && addsLine(output) {
				t.Errorf("a line was added after %s", document[max(0, end-60):end])
			}
		}
	}
	if tried < 300 {
		t.Errorf("only %d profiles were tried", tried)
	}
}

func addsLine(output *Output) bool {
	config, err := render.ParseIgnition(output.Set.MachineConfigs[0].Spec.Config.Raw)
	if err != nil {
		return false // The build refuses it.
	}
	all := fmt.Sprint(config.Passwd.Users[0].SSHAuthorizedKeys, *cmp.Or(config.Passwd.Users[0].PasswordHash, new("")))
	for path, contents := range texts(config) {
		if all += path; strings.HasPrefix(contents, text()) {
			all += contents
		}
	}
	return strings.Contains(all, "\nINTRUDER") || strings.Contains(all, "\rINTRUDER")
}
