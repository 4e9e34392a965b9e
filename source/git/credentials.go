package git

import (
	"bytes"
	"maps"
	"slices"
)

// Credentials is the data of a Secret with Flux's keys.
type Credentials map[string][]byte

// text returns a value without the line ending that editors and echo add.
func (c Credentials) text(key string) string { return string(bytes.TrimRight(c[key], "\r\n")) }

// LogIn reports whether the credentials hold what it takes to log in at an address.
func (c Credentials) LogIn(address Address) bool {
	if address.scheme == "ssh" {
		return c.text("identity") != ""
	}
	return c.text("password") != "" || c.text("bearerToken") != ""
}

// WithPassword returns a copy of the credentials that logs in with basic authentication.
func (c Credentials) WithPassword(username, password string) Credentials {
	changed := maps.Clone(c)
	changed["username"], changed["password"] = []byte(username), []byte(password)
	return changed
}

// unusedOverHTTP lists the keys that mean nothing to an HTTP connection.
func (c Credentials) unusedOverHTTP() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(key string) bool {
		return slices.Contains([]string{"username", "password", "bearerToken", "ca.crt", "caFile", "tls.crt", "tls.key"}, key)
	})
}
