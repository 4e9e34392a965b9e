package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage/memory"
)

var (
	// ErrMoved marks a push that lost a race. It is to be made again on the branch's new tip.
	ErrMoved = errors.New("the branch has moved")
	// ErrRefused marks a push that the server took in and turned down, as for a protected branch.
	ErrRefused = errors.New("the server refused the push")
)

// Push makes a commit of each change on top of the branch's tip, which is nil for a new branch, and returns the new tip.
// It cannot force: the commits descend from the tip, and the server takes them only while the branch is still there.
func (r *Remote) Push(ctx context.Context, branch string, tip *Checkout, author Author, changes []Change) (*Checkout, error) {
	update := &packp.Command{Name: plumbing.NewBranchReferenceName(branch)}
	theirs, fresh := objects{}, objects{}
	if tip != nil {
		update.Old, theirs = tip.Commit.Hash, tip.objects
	}
	for _, change := range changes {
		var err error
		if tip, err = author.commit(tip, change); err != nil {
			return nil, err
		}
		maps.Copy(fresh, tip.objects)
	}
	maps.DeleteFunc(fresh, func(hash Hash, _ rawObject) bool { return theirs[hash].kind.Valid() })
	update.New = tip.Commit.Hash

	err := causeOf(ctx, r.update(ctx, update, fresh))
	// Servers report a lost race in many different words, so Perch checks whether the branch has moved.
	if errors.Is(err, ErrRefused) && r.moved(ctx, update) {
		return nil, ErrMoved
	}
	return tip, err
}

func (r *Remote) moved(ctx context.Context, update *packp.Command) bool {
	listing, err := r.List(ctx)
	if err != nil {
		return false
	}
	defer listing.Close()
	return listing.refs.References[update.Name.String()] != update.Old
}

func (r *Remote) update(ctx context.Context, update *packp.Command, fresh objects) error {
	pack, err := fresh.pack()
	if err != nil {
		return err
	}
	listing, err := r.list(ctx, receivePack)
	if err != nil {
		return err
	}
	defer listing.Close()
	if listing.refs.References[update.Name.String()] != update.Old {
		return ErrMoved
	}
	request := packp.NewReferenceUpdateRequest()
	request.Commands, request.Packfile = []*packp.Command{update}, io.NopCloser(pack)
	request.Capabilities = listing.negotiate([]capability.Capability{capability.ReportStatus}, []capability.Capability{capability.Sideband64k})
	var text bytes.Buffer
	if err := request.Encode(&text); err != nil {
		return err
	}
	answer, err := listing.waiting.ask(ctx, &text)
	if err != nil {
		return err
	}
	return readPushReport(io.LimitReader(answer, 1<<20), request.Capabilities.Supports(capability.Sideband64k))
}

// readPushReport treats a push as accepted only if the server says so. A refusal includes what the server's hooks printed.
func readPushReport(answer io.Reader, multiplexed bool) error {
	var hooks bytes.Buffer
	if multiplexed {
		demuxer := sideband.NewDemuxer(sideband.Sideband64k, answer)
		demuxer.Progress, answer = &hooks, demuxer
	}
	receipt := packp.NewReportStatus()
	if err := receipt.Decode(answer); err != nil {
		return fmt.Errorf("the server did not confirm the push: %w", err)
	}
	_, _ = io.Copy(io.Discard, answer) // Hanging up early would cut the server's last hooks short.
	switch {
	case receipt.UnpackStatus != "ok" || len(receipt.CommandStatuses) != 1:
		return fmt.Errorf("%w: %s", ErrRefused, serverMessage([]byte(receipt.UnpackStatus)))
	case receipt.Error() != nil:
		return fmt.Errorf("%w: %s", ErrRefused, serverMessage(fmt.Appendf(nil, "%s %s", receipt.CommandStatuses[0].Status, &hooks)))
	}
	return nil
}

func (s objects) pack() (io.Reader, error) {
	store := memory.NewStorage()
	for _, object := range s {
		if _, err := store.SetEncodedObject(object.encoded()); err != nil {
			return nil, err
		}
	}
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, store, false).Encode(slices.Collect(maps.Keys(s)), 0)
	return &pack, err
}
