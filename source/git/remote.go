// Package git fetches single commits into memory, and pushes new ones on top of them.
//
// It needs no disk and no git binary, and keeps no history. go-git encodes the protocol and the objects.
// The connections are this package's own, so that a context ends them and every read has a limit.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// The two programs of a Git server.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// ErrDenied marks a server's refusal of the credentials.
var ErrDenied = errors.New("access denied")

// Hash names a Git object.
type Hash = plumbing.Hash

// Proxy returns the proxy to reach a URL through, or nil for none.
type Proxy func(context.Context, *url.URL) (*url.URL, error)

// transport starts git-upload-pack or git-receive-pack on a server, and returns the refs that the program advertises.
type transport interface {
	start(ctx context.Context, program string) (session, io.Reader, error)
}

// session is a connection to a server program. Each answer must be read before the next request.
type session interface {
	ask(ctx context.Context, request io.Reader) (io.Reader, error)
	close()
}

// Remote is a repository on a server.
type Remote struct {
	Address   Address
	transport transport
}

// NewRemote checks the credentials' form, and connects to nothing yet. The proxy may be nil.
func NewRemote(address Address, credentials Credentials, proxy Proxy) (*Remote, error) {
	if proxy == nil {
		proxy = func(context.Context, *url.URL) (*url.URL, error) { return nil, nil }
	}
	newTransport := newHTTP
	if address.scheme == "ssh" {
		newTransport = newSSH
	}
	transport, err := newTransport(address, credentials, proxy)
	if err != nil {
		return nil, err
	}
	return &Remote{Address: address, transport: transport}, nil
}

// Listing is a remote's refs at one moment. It holds the connection for a fetch, so it must be closed.
type Listing struct {
	remote  *Remote
	refs    *packp.AdvRefs
	waiting session // It is nil once the listing is closed.
}

// List asks for the remote's refs. The context also bounds a fetch from the listing.
func (r *Remote) List(ctx context.Context) (*Listing, error) { return r.list(ctx, uploadPack) }

func (r *Remote) list(ctx context.Context, program string) (*Listing, error) {
	started, greeting, err := r.transport.start(ctx, program)
	if err != nil {
		return nil, causeOf(ctx, err)
	}
	refs := packp.NewAdvRefs()
	err = refs.Decode(&limitedReader{greeting, maxListingBytes, errListingTooLarge})
	if err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		started.close()
		return nil, causeOf(ctx, fmt.Errorf("read the list of refs: %w", err))
	}
	return &Listing{remote: r, refs: refs, waiting: started}, nil
}

// Close ends the connection.
func (l *Listing) Close() {
	if l.waiting != nil {
		l.waiting.close()
		l.waiting = nil
	}
}

// negotiate picks, from each list of alternative capabilities, the first that the server offers.
func (l *Listing) negotiate(wishes ...[]capability.Capability) *capability.List {
	agreed := capability.NewList()
	for _, alternatives := range wishes {
		for _, wish := range alternatives {
			if l.refs.Capabilities.Supports(wish) {
				_ = agreed.Set(wish) // It fails only for a capability that takes a value.
				break
			}
		}
	}
	return agreed
}

// causeOf prefers the reason why a context ended to the broken read that followed from it.
func causeOf(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
