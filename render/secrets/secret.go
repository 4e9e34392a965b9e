// Package secrets recognises the contents that plans, imports and fingerprints must not show.
package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
)

const defaultMode = 0o644

var secretPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`PRIVATE KEY( BLOCK)? ?----|PuTTY-User-Key-File|AGE-SECRET-KEY-`,
		`UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW`,                             // the same PEM header in base64, at each offset
		`PrivateKey ?= ?[+/0-9A-Za-z]{43}=`,                                        // WireGuard
		`\$(1|2[abxy]|5|6|7|g?y|apr1|argon2(i|d|id))\\*\$[./0-9A-Za-z$=,+\\]{12,}`, // crypt(5), also as a script escapes it
		`grub\.pbkdf2\.`,
		`"auths\\*"\s*:`, // a pull secret, also inside a quoted string
		`client-key-data\\*"?:`,
		// The kubelet sends these headers to log in, and they may have any name. An empty mapping and null are left out.
		`(?i:staticPodURLHeader)\\*["']?\s*:\s*(\{\s*[^\s}]|[^\s{n]|n[^u])|--manifest-url-header[ =]`,
	}, "|"))
})

// HoldsSecret reports whether a plan would mask a text, or a credential in it.
func HoldsSecret(text []byte) bool { return IsSecretText(text) || HoldsCredential(string(text)) }

// LooksSecret reports whether a plan would mask a file's decoded contents, or a credential in them.
func LooksSecret(file ign.File, contents []byte) bool {
	return IsPrivate(file) || HoldsSecret(contents)
}

// IsSecretText reports whether a text is masked whole: it has a private key, a password hash, a pull secret or a credential of several lines.
func IsSecretText(text []byte) bool {
	return secretPattern().Match(text) || holdsMultilineCredential(string(text))
}

// IsPrivate reports whether not everyone may read a file. A mode that is out of range, such as 700 for 0700, does not say who may.
func IsPrivate(file ign.File) bool {
	mode := ptr.Deref(file.Mode, defaultMode)
	return mode&0o004 == 0 || mode > 0o777
}

// Shows reports whether a config's annotation lets plans show a file or unit.
func Shows(config *mcfgv1.MachineConfig, name string) bool {
	if config == nil {
		return false
	}
	return slices.ContainsFunc(strings.Split(config.Annotations[v1alpha1.ShowAnnotation], ","),
		func(listed string) bool { return strings.TrimSpace(listed) == name })
}

// FileChange is a file whose entry differs between two rendered configs.
type FileChange struct {
	Path string
	// Contents and Mode are the new ones, and empty if the file is Removed.
	Contents []byte
	Mode     int
	Removed  bool
	// Masked is set when not even a hash of the contents, old or new, may be shown.
	Masked bool
	// Listed is set when an annotation lets the file be shown, however secret it looks.
	Listed bool
}

// ChangedFiles returns the files that differ between two rendered specs, by path. The sources are those of the later one.
func ChangedFiles(before, after mcfgv1.MachineConfigSpec, sources []*mcfgv1.MachineConfig) ([]FileChange, error) {
	from, err := render.ParseIgnition(before.Config.Raw)
	if err != nil {
		return nil, err
	}
	to, err := render.ParseIgnition(after.Config.Raw)
	if err != nil {
		return nil, err
	}
	var changes []FileChange
	var merger mco.Merger
	sources = mco.InMergeOrder(sources)
	for _, file := range render.DifferingEntries(from.Storage.Files, to.Storage.Files) {
		change := FileChange{Path: file.Key, Removed: file.After == nil}
		if file.Before != nil {
			old, err := render.Contents(file.Before.Contents)
			change.Masked = err != nil || LooksSecret(*file.Before, old)
		}
		if file.After != nil {
			if change.Contents, err = render.Contents(file.After.Contents); err != nil {
				return nil, render.Problems{{Cause: file.Key + ": " + err.Error()}}
			}
			change.Mode = ptr.Deref(file.After.Mode, defaultMode)
			change.Masked = change.Masked || LooksSecret(*file.After, change.Contents)
		}
		change.Listed = Shows(render.Named(sources, merger.Provider(file.Key, sources)), file.Key)
		change.Masked = change.Masked && !change.Listed
		changes = append(changes, change)
	}
	return changes, nil
}
