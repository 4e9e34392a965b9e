package render

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/api/v1alpha1"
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
	}, "|"))
})

// HoldsSecret reports whether a plan would mask a text, or a credential in it.
func HoldsSecret(text []byte) bool { return isSecretText(text) || holdsCredential(string(text)) }

// LooksSecret reports whether a plan would mask a file's decoded contents, or a credential in them.
func LooksSecret(file ign.File, contents []byte) bool {
	return isPrivate(file) || HoldsSecret(contents)
}

// isSecretText reports whether a text is masked whole: it has a private key, a password hash, a pull secret or a credential of several lines.
func isSecretText(text []byte) bool {
	return secretPattern().Match(text) || holdsMultilineCredential(string(text))
}

// isPrivate reports whether not everyone may read a file. A mode that is out of range, such as 700 for 0700, does not say who may.
func isPrivate(file ign.File) bool {
	mode := ptr.Deref(file.Mode, defaultMode)
	return mode&0o004 == 0 || mode > 0o777
}

// shows reports whether a config's annotation lets plans show a file or unit.
func shows(config *mcfgv1.MachineConfig, name string) bool {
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
	from, err := ParseIgnition(before.Config.Raw)
	if err != nil {
		return nil, err
	}
	to, err := ParseIgnition(after.Config.Raw)
	if err != nil {
		return nil, err
	}
	var changes []FileChange
	var merger Merger
	sources = InMergeOrder(sources)
	for _, file := range differing(from.Storage.Files, to.Storage.Files) {
		change := FileChange{Path: file.key, Removed: file.after == nil}
		if file.before != nil {
			old, err := Contents(file.before.Contents)
			change.Masked = err != nil || LooksSecret(*file.before, old)
		}
		if file.after != nil {
			if change.Contents, err = Contents(file.after.Contents); err != nil {
				return nil, Problems{{Cause: file.key + ": " + err.Error()}}
			}
			change.Mode = ptr.Deref(file.after.Mode, defaultMode)
			change.Masked = change.Masked || LooksSecret(*file.after, change.Contents)
		}
		change.Listed = shows(Named(sources, merger.provider(file.key, sources)), file.key)
		change.Masked = change.Masked && !change.Listed
		changes = append(changes, change)
	}
	return changes, nil
}
