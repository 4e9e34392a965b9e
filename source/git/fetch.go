package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
)

// Fetch brings one commit's tree into memory, or the target's paths in it. Given an earlier checkout, it transfers only what
// that lacks.
func (l *Listing) Fetch(ctx context.Context, target Target, earlier *Checkout) (*Checkout, error) {
	if earlier != nil && earlier.ID == target.Hash && slices.Equal(earlier.Paths, target.Paths) {
		return earlier, nil
	}
	defer l.Close()
	if !l.refs.Capabilities.Supports(capability.Shallow) {
		return nil, errors.New("the server cannot send a commit without its history, since it lacks shallow fetches")
	}
	if !l.offers(target.Hash) {
		return l.search(ctx, target)
	}
	checkout, err := l.checkout(ctx, target, earlier)
	if earlier != nil && err != nil && ctx.Err() == nil && !errors.Is(err, ErrTooLarge) {
		// After a force-push, a server may assume that Perch has the earlier commit's history, or refuse a commit that the server
		// has lost. The same request would then fail at every poll.
		l.Close()
		return l.checkout(ctx, target, nil)
	}
	return checkout, err
}

// offers reports whether the server lets an object be asked for by its hash.
func (l *Listing) offers(hash Hash) bool {
	return l.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) ||
		l.refs.Head != nil && *l.refs.Head == hash ||
		slices.Contains(slices.Collect(maps.Values(l.refs.References)), hash)
}

func (l *Listing) checkout(ctx context.Context, target Target, earlier *Checkout) (_ *Checkout, err error) {
	var found objects
	if !target.Paths.whole() && l.Filters() {
		found, err = l.downloadSparse(ctx, target, earlier)
	} else {
		found, err = l.download(ctx, []Hash{target.Hash}, 1, earlier)
	}
	if err != nil {
		return nil, err
	}
	return newCheckout(target.Hash, target.Paths, found)
}

// search fetches more and more history to find a commit that is no ref's tip, from a server that serves only tips.
func (l *Listing) search(ctx context.Context, target Target) (*Checkout, error) {
	const first, growth, last = 4, 8, 1 << 14
	for depth := first; depth <= last; depth *= growth {
		found, err := l.download(ctx, l.tipsAbove(target), depth, nil)
		if errors.Is(err, ErrTooLarge) {
			return nil, fmt.Errorf("commit %s is too far back for a server that hands out only tips; tag it, or set uploadpack.allowReachableSHA1InWant there", target.Hash)
		}
		if err != nil {
			return nil, err
		}
		if _, ok := found[target.Hash]; ok {
			return newCheckout(target.Hash, target.Paths, found)
		}
		if found.commits() < depth {
			break // That was the whole history.
		}
	}
	return nil, fmt.Errorf("commit %s is %w", target.Hash, ErrNoRef)
}

func (l *Listing) tipsAbove(target Target) []Hash {
	if tip, ok := l.refs.References[target.Ref.String()]; ok {
		return []Hash{tip}
	}
	var tips []Hash
	for name, tip := range l.refs.References {
		if strings.HasPrefix(name, branchPrefix) || strings.HasPrefix(name, tagPrefix) {
			tips = append(tips, tip)
		}
	}
	return tips
}

// download returns the objects of the wanted commits, down to a depth, together with those of the earlier checkout.
func (l *Listing) download(ctx context.Context, wants []Hash, depth int, earlier *Checkout) (objects, error) {
	defer l.Close() // Not every SSH server runs a second program on a connection, so the next request gets a new one.
	request, found := l.newRequest(wants, depth, capability.ThinPack), objects{}
	// Naming a commit claims all of its files, which a sparse checkout does not have.
	if earlier != nil && earlier.Paths.whole() {
		found = maps.Clone(earlier.objects)
		request.Shallows, request.Haves = []Hash{earlier.Commit.Hash}, []Hash{earlier.Commit.Hash}
	}
	return found, l.receive(ctx, request, found)
}

// newRequest asks for objects, and uses one more capability if it is given and offered. A depth of 0 is for objects that have
// no history.
func (l *Listing) newRequest(wants []Hash, depth int, further ...capability.Capability) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequest()
	request.Wants, request.Depth = wants, packp.DepthCommits(depth)
	request.Capabilities = l.negotiate(
		[]capability.Capability{capability.MultiACKDetailed, capability.MultiACK}, // Azure DevOps refuses clients that lack this capability.
		[]capability.Capability{capability.Sideband64k},
		[]capability.Capability{capability.Shallow},
		[]capability.Capability{capability.OFSDelta},
		[]capability.Capability{capability.NoProgress},
		further,
	)
	return request
}

// receive sends a request, and adds the answer's objects to a store.
func (l *Listing) receive(ctx context.Context, request *packp.UploadPackRequest, into objects) error {
	pack, err := l.requestPack(ctx, request)
	if err == nil {
		err = into.unpack(pack)
	}
	return causeOf(ctx, err)
}

func (l *Listing) requestPack(ctx context.Context, request *packp.UploadPackRequest) (io.Reader, error) {
	var text bytes.Buffer
	err := errors.Join(request.UploadRequest.Encode(&text), request.UploadHaves.Encode(&text, false), pktline.NewEncoder(&text).EncodeString("done\n"))
	if err != nil {
		return nil, err
	}
	if l.waiting == nil {
		again, err := l.remote.List(ctx)
		if err != nil {
			return nil, err
		}
		l.waiting = again.waiting
	}
	answer, err := l.waiting.ask(ctx, &text)
	if err != nil {
		return nil, err
	}
	// Compression can enlarge a tree a little, so the wire gets more room than memory does.
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(io.NopCloser(&limitedReader{answer, 2 * maxTreeBytes, ErrTooLarge})); err != nil {
		return nil, fmt.Errorf("ask for the commit: %w", err)
	}
	if request.Capabilities.Supports(capability.Sideband64k) {
		return sideband.NewDemuxer(sideband.Sideband64k, response), nil
	}
	return response, nil
}
