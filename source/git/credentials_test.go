package git

import (
	"testing"

	"nodeperch.dev/perch/source/internal/gittest"
)

func TestAPassphraseIsNeverSent(t *testing.T) {
	locked, plain := gittest.Keygen(t, "ed25519", "s3cret").Private, gittest.NewKey(t).Private
	user, password := []byte("git"), []byte("s3cret")
	for name, c := range map[string]struct {
		credentials Credentials
		want        string // It is empty if the credentials are refused.
	}{
		"a passphrase":                  {Credentials{"identity": locked, "password": password}, ""},
		"a passphrase and a username":   {Credentials{"identity": locked, "username": user, "password": password}, ""},
		"a key that cannot be read":     {Credentials{"identity": locked[:100], "username": user, "password": password}, ""},
		"a needless passphrase":         {Credentials{"identity": plain, "password": password}, ""},
		"a password beside a plain key": {Credentials{"identity": plain, "username": user, "password": password}, "Basic Z2l0OnMzY3JldA=="},
		"a token beside a passphrase":   {Credentials{"identity": locked, "password": password, "bearerToken": []byte("t")}, "Bearer t"},
		"the token of an App":           {Credentials{"identity": locked, "password": password}.WithPassword("git", "t"), "Basic Z2l0OnQ="},
	} {
		if got, err := authorizationOf(c.credentials); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}
}
