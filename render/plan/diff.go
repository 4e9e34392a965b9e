package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	ign "github.com/coreos/ignition/v2/config/v3_5/types"
	"k8s.io/utils/ptr"

	"nodeperch.dev/perch/render"
	"nodeperch.dev/perch/render/mco"
	"nodeperch.dev/perch/render/secrets"
)

// Diff says how one file, unit or field of a pool's nodes changes.
type Diff struct {
	// Kind is file, unit or field.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Action Action `json:"action"`
	// Details tell what changes besides the text, such as the mode.
	Details []string `json:"details,omitempty"`
	// Masked is set when the text is withheld because it looks secret.
	Masked bool `json:"masked,omitempty"`
	// MaskedValues is set when credentials in the text are replaced.
	MaskedValues bool `json:"maskedValues,omitempty"`
	// Text is the hunks of a unified diff of the decoded contents.
	Text string `json:"diff,omitempty"`
}

// side is the old or the new version in a diff.
type side struct {
	exists, secret bool
	text           []byte
	attributes     []attribute
}

type attribute struct{ name, value string }

// Diffs returns what changes on the pool's nodes. Unless showSecrets is set, text that looks secret is left out.
func (p Pool) Diffs(showSecrets bool) []Diff {
	if p.before == nil {
		return nil
	}
	d := differ{Pool: p, showSecrets: showSecrets}
	d.fields()
	for _, file := range render.DifferingEntries(p.before.Ignition.Storage.Files, p.after.Ignition.Storage.Files) {
		before, after := fileSide(file.Before), fileSide(file.After)
		before.secret = before.secret || before.exists && d.mayBePrivate(file.Key)
		d.hidePlatformPart(file.Key, &before, p.before, after)
		d.hidePlatformPart(file.Key, &after, p.after, before)
		d.add("file", file.Key, before, after)
	}
	for _, unit := range render.DifferingEntries(p.before.Ignition.Systemd.Units, p.after.Ignition.Systemd.Units) {
		d.add("unit", unit.Key, unitSide(unit.Before), unitSide(unit.After))
		for _, dropin := range render.DifferingEntries(ptr.Deref(unit.Before, ign.Unit{}).Dropins, ptr.Deref(unit.After, ign.Unit{}).Dropins) {
			d.add("unit", unit.Key+".d/"+dropin.Key, dropinSide(dropin.Before), dropinSide(dropin.After))
		}
	}
	return d.diffs
}

type differ struct {
	Pool
	showSecrets bool
	diffs       []Diff
}

func (d *differ) fields() {
	field := func(name string, of func(mco.NodeConfig) []string) {
		lines := func(c mco.NodeConfig) side {
			var text []byte
			for _, line := range of(c) {
				text = append(text, line+"\n"...)
			}
			return side{exists: true, text: text, secret: secrets.IsSecretText(text)}
		}
		d.add("field", name, lines(d.before.NodeConfig), lines(d.after.NodeConfig))
	}
	field("osImageURL", func(c mco.NodeConfig) []string { return []string{cmp.Or(c.OSImageURL, "(the cluster's own)")} })
	field("kernelType", func(c mco.NodeConfig) []string { return []string{c.KernelType} })
	field("kernelArguments", func(c mco.NodeConfig) []string { return c.KernelArguments })
	field("extensions", func(c mco.NodeConfig) []string { return c.Extensions })
	field("fips", func(c mco.NodeConfig) []string { return []string{strconv.FormatBool(c.FIPS)} })

	for _, user := range render.DifferingEntries(d.before.Ignition.Passwd.Users, d.after.Ignition.Passwd.Users) {
		before, after := ptr.Deref(user.Before, ign.PasswdUser{}), ptr.Deref(user.After, ign.PasswdUser{})
		d.add("field", "SSH keys of "+user.Key, keysSide(before), keysSide(after))
		d.add("field", "password hash of "+user.Key, hashSide(before), hashSide(after))
	}
}

func (d *differ) add(kind, name string, before, after side) {
	diff := Diff{Kind: kind, Name: name, Action: actionOf(before.exists, after.exists), Details: details(before, after)}
	switch same := bytes.Equal(before.text, after.text); {
	case same && before.exists == after.exists && len(diff.Details) == 0:
		if kind != "file" {
			return
		}
		diff.Details = []string{"the same bytes, in an entry that is written differently"}
	case same:
	case d.hides(name, before.secret, after.secret):
		diff.Masked = true
	case isBinary(before.text) || isBinary(after.text):
		diff.Details = append(diff.Details, fmt.Sprintf("binary, %d -> %d bytes", len(before.text), len(after.text)))
	default:
		diff.Text = strings.TrimPrefix(udiff.Unified("a", "b", string(before.text), string(after.text)), "--- a\n+++ b\n")
		if d.hides(name, secrets.HoldsCredential(string(before.text)), secrets.HoldsCredential(string(after.text))) {
			diff.maskValues()
		}
	}
	d.diffs = append(d.diffs, diff)
}

// maskValues works on the finished hunks, so that a line whose credential alone changes still shows as changed.
func (diff *Diff) maskValues() {
	var masked strings.Builder
	for line := range strings.Lines(diff.Text) {
		masked.WriteString(line[:1] + secrets.MaskCredentials(line[1:]))
	}
	diff.Text, diff.MaskedValues = masked.String(), masked.String() != diff.Text
}

// hides reports whether either end of a diff has a secret that is not to be shown.
func (d *differ) hides(name string, secretBefore, secretAfter bool) bool {
	return !d.showSecrets && (secretBefore && !d.shown(name, d.before) || secretAfter && !d.shown(name, d.after))
}

// shown reads the show annotation only from the object that supplies the contents, so that no other object can disclose
// them.
func (d *differ) shown(name string, r *poolRender) bool {
	provider := d.merger.Provider(name, r.sources)
	return secrets.Shows(render.Named(d.after.sources, provider), name) || secrets.Shows(render.Named(r.sources, provider), name)
}

// hidePlatformPart reduces the platform's whole file to no settings at all, where the other side is only a user's settings.
func (d *differ) hidePlatformPart(path string, whole *side, r *poolRender, other side) {
	if !bytes.HasPrefix(other.text, []byte(mco.PredictedHeader)) {
		return
	}
	if source := render.Named(r.sources, d.merger.Provider(path, r.sources)); source != nil && mco.IsGenerated(source) && !mco.IsPredicted(source) {
		whole.text = []byte(mco.PredictedHeader)
	}
}

func isBinary(text []byte) bool { return !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 }

func details(before, after side) []string {
	var lines []string
	for i, now := range after.attributes {
		switch {
		case !before.exists && now.value != "":
			lines = append(lines, now.name+" "+now.value)
		case before.exists && before.attributes[i] != now:
			lines = append(lines, now.name+" "+cmp.Or(before.attributes[i].value, "unset")+" -> "+cmp.Or(now.value, "unset"))
		}
	}
	return lines
}

func format[T any](layout string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(layout, *value)
}

func fileSide(file *ign.File) side {
	if file == nil {
		return side{}
	}
	text, err := render.Contents(file.Contents)
	var contents string
	if err != nil {
		contents = "unreadable"
	}
	return side{exists: true, text: text, secret: secrets.IsPrivate(*file) || secrets.IsSecretText(text), attributes: []attribute{
		{"mode", format("%04o", file.Mode)},
		{"user", format("%s", file.User.Name) + format("%d", file.User.ID)},
		{"group", format("%s", file.Group.Name) + format("%d", file.Group.ID)},
		{"contents", contents},
	}}
}

func textSide(contents *string, attributes ...attribute) side {
	text := []byte(ptr.Deref(contents, ""))
	return side{exists: true, text: text, secret: secrets.IsSecretText(text), attributes: attributes}
}

func unitSide(unit *ign.Unit) side {
	if unit == nil {
		return side{}
	}
	return textSide(unit.Contents, attribute{"enabled", format("%t", unit.Enabled)}, attribute{"mask", format("%t", unit.Mask)})
}

func dropinSide(dropin *ign.Dropin) side {
	if dropin == nil {
		return side{}
	}
	return textSide(dropin.Contents)
}

func keysSide(user ign.PasswdUser) side {
	var text string
	for _, key := range user.SSHAuthorizedKeys {
		text += strings.TrimSuffix(string(key), "\n") + "\n"
	}
	return textSide(&text)
}

func hashSide(user ign.PasswdUser) side {
	return side{exists: user.PasswordHash != nil, secret: true, text: []byte(format("%s\n", user.PasswordHash))}
}
