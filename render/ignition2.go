package render

import (
	"errors"
	"fmt"
	"slices"

	"github.com/coreos/ign-converter/translate/v23tov30"
	ign2errors "github.com/coreos/ignition/config/shared/errors"
	"github.com/coreos/ignition/config/v2_2"
	ign2 "github.com/coreos/ignition/config/v2_2/types"
	"github.com/coreos/ignition/config/v2_3"
	report2 "github.com/coreos/ignition/config/validate/report"
	ignutil "github.com/coreos/ignition/v2/config/util"
	to31 "github.com/coreos/ignition/v2/config/v3_1/translate"
	to32 "github.com/coreos/ignition/v2/config/v3_2/translate"
	to33 "github.com/coreos/ignition/v2/config/v3_3/translate"
	to34 "github.com/coreos/ignition/v2/config/v3_4/translate"
	to35 "github.com/coreos/ignition/v2/config/v3_5/translate"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"
)

// parseSpec2 reads Ignition 2.0 to 2.2, which allow repeats that spec 3 does not.
func parseSpec2(raw []byte) (ign.Config, error) {
	config, findings, err := v2_2.Parse(raw)
	if errors.Is(err, ign2errors.ErrUnknownVersion) {
		return ign.Config{}, UnknownVersion()
	}
	if err != nil {
		return ign.Config{}, fatalInSpec2(findings, err)
	}
	if problems := unconvertible(config); len(problems) > 0 {
		return ign.Config{}, problems
	}
	config.Storage.Files = lastFiles(config.Storage.Files)
	config.Systemd.Units = lastUnits(config.Systemd.Units)
	config.Passwd.Users = oneUser(config.Passwd.Users)

	lifted, err := v23tov30.Translate(v2_3.Translate(config), map[string]string{"root": "/"})
	if err != nil {
		return ign.Config{}, Problems{{Field: ConfigField, Cause: "cannot be converted to Ignition spec 3: " + err.Error()}}
	}
	return to35.Translate(to34.Translate(to33.Translate(to32.Translate(to31.Translate(lifted))))), nil
}

// IsSpec2 reports whether a config is written in Ignition spec 2. Parsing such a config changes the order of its lists.
func IsSpec2(config *mcfgv1.MachineConfig) bool {
	version, _, err := ignutil.GetConfigVersion(config.Spec.Config.Raw)
	return err == nil && version.Major == 2
}

func fatalInSpec2(findings report2.Report, err error) Problems {
	var problems Problems
	for _, entry := range findings.Entries {
		if entry.Kind == report2.EntryError {
			problems = append(problems, Problem{Field: ConfigField, Cause: withoutUnitText(entry.Message)})
		}
	}
	if len(problems) == 0 {
		return Problems{{Field: ConfigField, Cause: err.Error()}}
	}
	return problems
}

// unconvertible finds what the MCO refuses before it converts. The conversion would hide a bad mode.
func unconvertible(config ign2.Config) Problems {
	var problems Problems
	for i, file := range config.Storage.Files {
		problems = append(problems, CheckMode(i, ptr.Deref(file.Mode, 0))...)
	}
	for i, user := range config.Passwd.Users {
		if user.Name != CoreUser {
			problems = append(problems, Problem{
				Field: fmt.Sprintf("%s.passwd.users.%d.name", ConfigField, i),
				Cause: "the MCO takes no user but core from Ignition spec 2",
				Fix:   "create other users through /etc/sysusers.d",
			})
		}
	}
	return problems
}

// lastFiles keeps the last entry for each path. Like the MCO, it leaves the list reversed.
func lastFiles(files []ign2.File) []ign2.File {
	files = slices.Clone(files)
	slices.Reverse(files)
	return FirstOfEach(files, func(file ign2.File) string { return file.Path })
}

// lastUnits keeps the last entry for each unit, together with the drop-ins of the earlier entries.
func lastUnits(units []ign2.Unit) []ign2.Unit {
	var kept []ign2.Unit
	at := map[string]int{}
	for _, unit := range slices.Backward(units) {
		i, repeated := at[unit.Name]
		if !repeated {
			at[unit.Name] = len(kept)
			kept = append(kept, unit)
			continue
		}
		kept[i].Dropins = FirstOfEach(slices.Concat(kept[i].Dropins, unit.Dropins),
			func(dropin ign2.SystemdDropin) string { return dropin.Name })
	}
	return kept
}

// oneUser keeps the last entry for the user core, and gives it the SSH keys of all entries.
func oneUser(users []ign2.PasswdUser) []ign2.PasswdUser {
	if len(users) == 0 {
		return nil
	}
	var keys []ign2.SSHAuthorizedKey
	for _, user := range slices.Backward(users) {
		keys = append(keys, user.SSHAuthorizedKeys...)
	}
	last := users[len(users)-1]
	last.SSHAuthorizedKeys = FirstOfEach(keys, func(key ign2.SSHAuthorizedKey) string { return string(key) })
	return []ign2.PasswdUser{last}
}

// FirstOfEach drops, in place, each item whose key came before.
func FirstOfEach[T any](items []T, key func(T) string) []T {
	seen := make(map[string]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[key(item)]
		seen[key(item)] = true
		return repeated
	})
}
