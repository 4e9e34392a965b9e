package git

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// hostKeys is what a known_hosts file says of one host. The library's own reader needs a file on disk.
type hostKeys struct{ trusted, authorities, revoked []ssh.PublicKey }

func keysOfHost(file []byte, hostPort string) (hostKeys, error) {
	var known hostKeys
	name := strings.ToLower(knownhosts.Normalize(hostPort))
	for line := range bytes.Lines(bytes.TrimPrefix(file, []byte("\ufeff"))) {
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts(line)
		if err != nil || !matchesHost(patterns, name) {
			continue // OpenSSH, too, passes over lines that it cannot read.
		}
		switch marker {
		case "":
			known.trusted = append(known.trusted, key)
		case "cert-authority":
			known.authorities = append(known.authorities, key)
		case "revoked":
			known.revoked = append(known.revoked, key)
		}
	}
	if len(known.trusted)+len(known.authorities) == 0 {
		host, port, _ := net.SplitHostPort(hostPort)
		return known, fmt.Errorf("known_hosts has no key for %s; add the output of: ssh-keyscan -p %s %s", name, port, host)
	}
	return known, nil
}

func matchesHost(patterns []string, name string) bool {
	matched := false
	for _, pattern := range patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesPattern(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func matchesPattern(pattern, name string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, sum, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == sum
	}
	// Brackets set a host apart from its port here, and are no character class.
	matched, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern)), name)
	return matched
}

// algorithms returns the key types that known_hosts lists, so that the server does not present a key of another type.
func (k hostKeys) algorithms() []string {
	var names []string
	if len(k.authorities) > 0 {
		names = []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01}
	}
	for _, key := range k.trusted {
		if key.Type() == ssh.KeyAlgoRSA {
			names = append(names, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			names = append(names, key.Type())
		}
	}
	return names
}

func (k hostKeys) check(hostPort string, remote net.Addr, presented ssh.PublicKey) error {
	checker := ssh.CertChecker{
		IsHostAuthority: func(key ssh.PublicKey, _ string) bool { return k.accepts(k.authorities, key) },
		IsRevoked:       func(certificate *ssh.Certificate) bool { return listed(k.revoked, certificate.Key) },
		HostKeyFallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if k.accepts(k.trusted, key) {
				return nil
			}
			return fmt.Errorf("the server's key %s is not one that known_hosts trusts; if the host has announced a new key, renew known_hosts", ssh.FingerprintSHA256(key))
		},
	}
	return checker.CheckHostKey(hostPort, remote, presented)
}

func (k hostKeys) accepts(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return listed(keys, key) && !listed(k.revoked, key)
}

func listed(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return bytes.Equal(other.Marshal(), key.Marshal()) })
}
