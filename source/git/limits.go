package git

import (
	"errors"
	"fmt"
	"io"
)

// The limits of what is held in memory. History counts for nothing, since none is fetched.
const (
	maxTreeBytes    = 64 << 20
	maxTreeEntries  = 100_000
	maxTreeDepth    = 128
	maxListingBytes = 16 << 20
	// leftOutBytes is about how much memory an entry takes if a sparse checkout leaves it out.
	leftOutBytes = 128
)

var (
	// ErrTooLarge marks a commit that is past the limits. Fetching it again cannot help.
	ErrTooLarge = fmt.Errorf("the commit is past the limit of %d MiB, %d files and folders, or %d levels",
		maxTreeBytes>>20, maxTreeEntries, maxTreeDepth)

	errListingTooLarge = errors.New("the list of refs is past the limit of 16 MiB; give the node configuration a repository of its own")
)

// limitedReader fails where io.LimitReader would pretend that the input had ended.
type limitedReader struct {
	io.Reader
	left int
	err  error
}

func (r *limitedReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, r.err
	}
	n, err := r.Reader.Read(p)
	r.left -= n
	return n, err
}
