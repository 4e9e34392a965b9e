package git

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

// Address is where a repository lives. It holds no password, so it is safe to show.
type Address struct {
	scheme string
	user   string // For SSH alone.
	host   string // With the port, where one is given.
	path   string
}

// ParseAddress reads https://host/path, ssh://user@host/path and user@host:path.
// Plain HTTP passes only to loopback, unless insecure is set. No error quotes the text.
func ParseAddress(text string, insecure bool) (Address, error) {
	if short := regexp.MustCompile(`^([\w.-]+)@([\w.-]+):(.+)$`).FindStringSubmatch(text); short != nil {
		return Address{scheme: "ssh", user: short[1], host: short[2], path: short[3]}, nil
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return Address{}, errors.New("the URL must be https://host/path, ssh://user@host/path or user@host:path")
	}
	address := Address{scheme: parsed.Scheme, host: parsed.Host, path: strings.TrimRight(parsed.Path, "/")}
	switch parsed.Scheme {
	case "ssh":
		address.user = parsed.User.Username()
	case "https":
	case "http":
		if !insecure && !IsLoopback(parsed.Hostname()) {
			return Address{}, fmt.Errorf("%s is plain HTTP, which anyone on the way can read and alter; use HTTPS or SSH, or set insecure: true", address)
		}
	default:
		return Address{}, fmt.Errorf("the scheme %s is not supported; use https or ssh", parsed.Scheme)
	}
	return address, nil
}

// IsLoopback reports whether a host's name or address stands for this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// URL returns the address without the user.
func (a Address) URL() *url.URL {
	return &url.URL{Scheme: a.scheme, Host: a.host, Path: a.path}
}

func (a Address) String() string { return a.URL().String() }

// command is what an SSH server is asked to run. As for git, ssh://host/~ops/nodes is in the home folder of ops.
func (a Address) command(program string) string {
	path := a.path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	return program + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// SameRepository reports whether both name one repository, whichever protocol each of them uses.
func (a Address) SameRepository(other Address) bool {
	return a.identity() == other.identity() && (a.scheme != other.scheme || a.port() == other.port())
}

func (a Address) port() string {
	return cmp.Or(a.URL().Port(), map[string]string{"http": "80", "https": "443", "ssh": "22"}[a.scheme])
}

func (a Address) identity() string {
	return strings.ToLower(a.URL().Hostname() + "/" + strings.TrimSuffix(strings.Trim(a.path, "/"), ".git"))
}
