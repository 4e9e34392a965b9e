package profile

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"strings"

	ign "github.com/coreos/ignition/v2/config/v3_4/types"
)

// passwd covers the one user that the MCO manages.
func (c *compiler) passwd() ign.Passwd {
	core := ign.PasswdUser{Name: "core"}
	names := map[string]string{}
	for name, key := range sorted(c.SSHKeys) {
		field := "spec.sshKeys." + name
		// A key keeps the line end that it was pasted with: installers write it so, and an import must not differ.
		c.line(field, strings.TrimSpace(key))
		if other, found := names[key]; found {
			c.refuse(field, "the key is the same as "+other, "keep one of them")
		} else if !strings.Contains(key, " AAAA") {
			c.refuse(field, "this is not an SSH public key", "paste the line from the .pub file")
		}
		names[key] = field
		core.SSHAuthorizedKeys = append(core.SSHAuthorizedKeys, ign.SSHAuthorizedKey(key))
	}
	if c.PasswordHash != "" {
		if !madeOf(c.PasswordHash, "$./=,*!") || !strings.ContainsAny(c.PasswordHash[:1], "$*!") {
			c.refuse("spec.passwordHash", "this is not a password's hash", "make one with mkpasswd or openssl passwd -6")
		}
		core.PasswordHash = &c.PasswordHash
	} else if len(c.SSHKeys) == 0 {
		return ign.Passwd{}
	}
	return ign.Passwd{Users: []ign.PasswdUser{core}}
}

// addTrustedCAs writes the certificates anew, so that comments and line ends around them reboot nothing.
func (c *compiler) addTrustedCAs() {
	for name, source := range sorted(c.TrustedCAs) {
		field := "spec.trustedCAs." + name
		target := "/etc/pki/ca-trust/source/anchors/" + c.word(field, name, "._-") + ".crt"
		if data, ok := c.contents(field, source); ok {
			c.generate(field, target, c.certificates(field, data))
		}
	}
}

func (c *compiler) certificates(field string, data []byte) []string {
	var certificates []string
	for block, rest := pem.Decode(bytes.TrimPrefix(data, []byte(byteOrderMark))); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil || block.Type != "CERTIFICATE" {
			c.refuse(field, "there is a key, or something else that is no valid certificate", "keep only the CA's certificates")
			return nil
		}
		certificates = append(certificates, strings.TrimSpace(string(pem.EncodeToMemory(block))))
	}
	// The decoder passes over a damaged block in silence.
	if len(certificates) == 0 || len(certificates) != bytes.Count(data, []byte("-----BEGIN")) {
		c.refuse(field, "a certificate is missing, damaged or not in PEM form", "convert it with openssl x509 -outform pem")
	}
	return certificates
}

const byteOrderMark = "\ufeff"
