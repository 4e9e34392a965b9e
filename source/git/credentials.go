package git

import (
	"bytes"
	"maps"
	"slices"

	"nodeperch.dev/perch/source/signature"
)

// Credentials is the data of a Secret with Flux's keys.
type Credentials map[string][]byte

// text returns a value without the line ending that editors and echo add.
func (c Credentials) text(key string) string { return string(bytes.TrimRight(c[key], "\r\n")) }

// HTTPPassword returns the password if it may be sent to a server. Beside an SSH key, the password is that key's passphrase, unless
// it comes with a username and the key opens without it.
func (c Credentials) HTTPPassword() string {
	if c.text("identity") != "" {
		if _, err := signature.ParseSSHKey(c["identity"], ""); err != nil || c.text("username") == "" {
			return ""
		}
	}
	return c.text("password")
}

// LogIn reports whether the credentials hold what it takes to log in at an address.
func (c Credentials) LogIn(address Address) bool {
	if address.scheme == "ssh" {
		return c.text("identity") != ""
	}
	return c.HTTPPassword() != "" || c.text("bearerToken") != ""
}

// WithPassword returns a copy of the credentials that logs in with basic authentication.
func (c Credentials) WithPassword(username, password string) Credentials {
	changed := maps.Clone(c)
	delete(changed, "identity") // Beside an SSH key, the password would count as a passphrase.
	changed["username"], changed["password"] = []byte(username), []byte(password)
	return changed
}

// unusedOverHTTP lists the keys that mean nothing to an HTTP connection.
func (c Credentials) unusedOverHTTP() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(key string) bool {
		return slices.Contains([]string{"username", "password", "bearerToken", "ca.crt", "caFile", "tls.crt", "tls.key"}, key)
	})
}
