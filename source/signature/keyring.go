// Package signature makes and checks the PGP and SSH signatures of commits and tags.
package signature

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const (
	pgpKeyStart = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	// sshNamespace keeps a signature that was made for another purpose from counting.
	sshNamespace = "git"
)

// Keyring is the public keys that may sign.
type Keyring struct {
	pgp openpgp.EntityList
	ssh []ssh.PublicKey
}

// NewKeyring reads a Secret's data. Each value holds armored PGP keys, or SSH keys, one a line.
func NewKeyring(files map[string][]byte) (*Keyring, error) {
	keyring := &Keyring{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text, add := strings.TrimPrefix(string(files[name]), "\ufeff"), keyring.addSSH
		if strings.Contains(text, pgpKeyStart) {
			add = keyring.addPGP
		}
		if err := add(text); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(keyring.pgp)+len(keyring.ssh) == 0 {
		return nil, errors.New("it holds no public key")
	}
	return keyring, nil
}

func (k *Keyring) addPGP(text string) error {
	// The library stops after one block, and people join exported keys with cat.
	for _, block := range strings.Split(text, pgpKeyStart)[1:] {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(pgpKeyStart + block))
		if err != nil {
			return fmt.Errorf("not the output of gpg --export --armor: %w", err)
		}
		k.pgp = append(k.pgp, keys...)
	}
	return nil
}

func (k *Keyring) addSSH(text string) error {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// The parser takes the principal that starts a line of an allowed_signers file for an option, which is ignored. A line
		// that also has real options is refused, because Perch would not honour their restrictions. The usual option is harmless:
		// it asks for the one namespace that Perch accepts anyway.
		line = strings.Replace(line, ` namespaces="`+sshNamespace+`" `, " ", 1)
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return fmt.Errorf("line %d is neither an armored PGP public key nor an SSH public key without options", i+1)
		}
		k.ssh = append(k.ssh, key)
	}
	return nil
}

// Verify checks an armored signature, and names the key that made it.
// An error is worded to follow the name of the signed commit or tag.
func (k *Keyring) Verify(payload []byte, armored string) (key string, err error) {
	switch {
	case armored == "":
		return "", errors.New("is not signed")
	case strings.HasPrefix(armored, "-----BEGIN PGP "):
		return k.verifyPGP(payload, armored)
	case strings.HasPrefix(armored, "-----BEGIN SSH "):
		return k.verifySSH(payload, armored)
	}
	return "", errors.New("has a signature that is neither PGP nor SSH")
}

func (k *Keyring) verifyPGP(payload []byte, armored string) (string, error) {
	signer, err := openpgp.CheckArmoredDetachedSignature(k.pgp, bytes.NewReader(payload), strings.NewReader(armored), nil)
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return "", errors.New("is signed by a PGP key that is not listed")
	}
	if err != nil {
		return "", fmt.Errorf("has a PGP signature that does not hold: %w", err)
	}
	return "PGP key " + signer.PrimaryKey.KeyIdString(), nil
}

func (k *Keyring) verifySSH(payload []byte, armored string) (string, error) {
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return "", fmt.Errorf("has an SSH signature that cannot be read: %w", err)
	}
	name := "SSH key " + ssh.FingerprintSHA256(signature.PublicKey)
	i := slices.IndexFunc(k.ssh, func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), signature.PublicKey.Marshal()) })
	if i < 0 {
		return "", fmt.Errorf("is signed by %s, which is not listed", name)
	}
	if err := sshsig.Verify(bytes.NewReader(payload), signature, k.ssh[i], signature.HashAlgorithm, sshNamespace); err != nil {
		return "", fmt.Errorf("has an SSH signature that does not hold: %w", err)
	}
	return name, nil
}
